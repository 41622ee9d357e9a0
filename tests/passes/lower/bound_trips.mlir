// RUN: bound_trips

// ----- a counter that only falls bounds a while loop
// CHECK: scf.while
// CHECK: ng.trips = 100 :
func.func @main() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99 = arith.constant 99 : i64
  %last = scf.while (%j = %c99) : (i64) -> i64 {
    %goes_on = arith.cmpi sge, %j, %c0 : i64
    scf.condition(%goes_on) %j : i64
  } do {
  ^body(%j: i64):
    %next = arith.subi %j, %c1 overflow<nsw> : i64
    scf.yield %next : i64
  }
  return
}
