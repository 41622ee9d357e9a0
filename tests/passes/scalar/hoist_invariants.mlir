// RUN: hoist_invariants

// ----- an item that the loop leaves alone is loaded once
// CHECK: memref.load
// CHECK: scf.for
// CHECK-NOT: memref.load
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %at5 = arith.constant 5 : index
  scf.for %i = %c0 to %n step %c1 : i64 {
    %weight = memref.load %x[%at5] : memref<1000xf64>
    %at_i = arith.index_cast %i : i64 to index
    memref.store %weight, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the loop may write the item
// REFUSED-BY: can_hoist_load
func.func @main(%x: memref<1000xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %at5 = arith.constant 5 : index
  scf.for %i = %c0 to %n step %c1 : i64 {
    %weight = memref.load %x[%at5] : memref<1000xf64>
    %at_i = arith.index_cast %i : i64 to index
    memref.store %weight, %x[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the item need not exist if the loop is empty
// REFUSED-BY: can_hoist_load
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %n: i64, %k: index) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %weight = memref.load %x[%k] : memref<1000xf64>
    %at_i = arith.index_cast %i : i64 to index
    memref.store %weight, %y[%at_i] : memref<1000xf64>
  }
  return
}
