// RUN: forward_loads

// ----- an item that was just stored is not loaded
// CHECK: %[[ONE:.+]] = arith.constant 1.0
// CHECK: memref.store %[[ONE]], %arg0
// CHECK-NOT: memref.load
// CHECK: memref.store %[[ONE]], %arg1
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %one, %x[%at_i] : memref<1000xf64>
    %again = memref.load %x[%at_i] : memref<1000xf64>
    memref.store %again, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a store in between may be to the same item
// REFUSED-BY: not may_meet
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %k: index) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %one, %x[%at_i] : memref<1000xf64>
    memref.store %two, %x[%k] : memref<1000xf64>
    %again = memref.load %x[%at_i] : memref<1000xf64>
    memref.store %again, %y[%at_i] : memref<1000xf64>
  }
  return
}
