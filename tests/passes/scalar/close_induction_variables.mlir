// RUN: close_induction_variables

// ----- a variable that steps by two is twice the counter
// CHECK-NOT: iter_args
// CHECK: scf.for %[[I:[a-z0-9]+]] =
// CHECK-NOT: iter_args
// CHECK: arith.muli %[[I]], %c2
// CHECK: memref.store
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c500 = arith.constant 500 : i64
  %one = arith.constant 1.0 : f64
  %end = scf.for %i = %c0 to %c500 step %c1 iter_args(%k = %c0) -> (i64) : i64 {
    %at_k = arith.index_cast %k : i64 to index
    memref.store %one, %x[%at_k] : memref<1000xf64>
    %next = arith.addi %k, %c2 overflow<nsw> : i64
    scf.yield %next : i64
  }
  return
}

// ----- the product could overflow in a loop of any length
// REFUSED-BY: has_moderate_bounds
func.func @main(%x: memref<1000xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %one = arith.constant 1.0 : f64
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%k = %c0) -> (i64) : i64 {
    %at_k = arith.index_cast %k : i64 to index
    memref.store %one, %x[%at_k] : memref<1000xf64>
    %next = arith.addi %k, %c2 overflow<nsw> : i64
    scf.yield %next : i64
  }
  return
}
