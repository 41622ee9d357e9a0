// RUN: ignore_breaks

// ----- the value that a break would leave is never read
// CHECK: %[[NEXT:.+]] = arith.addi
// CHECK: scf.yield %[[NEXT]],
func.func @main(%k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %true = arith.constant true
  %last = scf.while (%d = %c2, %goes_on = %true) : (i64, i1) -> i64 {
    scf.condition(%goes_on) %d : i64
  } do {
  ^body(%d: i64):
    %rest = arith.remsi %k, %d : i64
    %is_no_factor = arith.cmpi ne, %rest, %c0 : i64
    %next = arith.addi %d, %c1 overflow<nsw> : i64
    %chosen = arith.select %is_no_factor, %next, %c0 : i64
    scf.yield %chosen, %is_no_factor : i64, i1
  }
  return
}

// ----- the iteration that breaks still reads it
// REFUSED-BY: _is_only_read_if
func.func @main(%k: i64, %seen: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %at0 = arith.constant 0 : index
  %true = arith.constant true
  %last = scf.while (%d = %c2, %goes_on = %true) : (i64, i1) -> i64 {
    scf.condition(%goes_on) %d : i64
  } do {
  ^body(%d: i64):
    %rest = arith.remsi %k, %d : i64
    %is_no_factor = arith.cmpi ne, %rest, %c0 : i64
    %next = arith.addi %d, %c1 overflow<nsw> : i64
    %chosen = scf.if %is_no_factor -> i64 {
      scf.yield %next : i64
    } else {
      scf.yield %c0 : i64
    }
    memref.store %chosen, %seen[%at0] : memref<1xi64>
    scf.yield %chosen, %is_no_factor : i64, i1
  }
  return
}
