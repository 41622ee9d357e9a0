// RUN: carry_stored_values

// ----- the next iteration gets the stored value in a register
// CHECK: %[[FIRST:.+]] = memref.load
// CHECK: scf.for {{.*}} iter_args(%[[LEFT:.+]] = %[[FIRST]])
// CHECK-NOT: memref.load
// CHECK: %[[TWICE:.+]] = arith.mulf %[[LEFT]],
// CHECK: scf.yield %[[TWICE]]
func.func @main(%x: memref<1000xf64>) {
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c1 to %c1000 step %c1 : i64 {
    %before = arith.subi %i, %c1 overflow<nsw> : i64
    %at_before = arith.index_cast %before : i64 to index
    %left = memref.load %x[%at_before] : memref<1000xf64>
    %twice = arith.mulf %left, %two : f64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %twice, %x[%at_i] : memref<1000xf64>
  }
  return
}

// ----- another store may change the item first
// REFUSED-BY: not meets_any
func.func @main(%x: memref<1000xf64>, %k: index) {
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c1 to %c1000 step %c1 : i64 {
    memref.store %zero, %x[%k] : memref<1000xf64>
    %before = arith.subi %i, %c1 overflow<nsw> : i64
    %at_before = arith.index_cast %before : i64 to index
    %left = memref.load %x[%at_before] : memref<1000xf64>
    %twice = arith.mulf %left, %two : f64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %twice, %x[%at_i] : memref<1000xf64>
  }
  return
}
