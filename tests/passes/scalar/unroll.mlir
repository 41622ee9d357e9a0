// RUN: unroll

// ----- a short inner loop becomes copies of its body
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK: memref.store
// CHECK-NOT: scf.for
// CHECK: memref.store
// CHECK-NOT: memref.store
func.func @main(%points: memref<2000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %first = arith.muli %i, %c2 overflow<nsw> : i64
    scf.for %axis = %c0 to %c2 step %c1 : i64 {
      %place = arith.addi %first, %axis overflow<nsw> : i64
      %at_place = arith.index_cast %place : i64 to index
      memref.store %zero, %points[%at_place] : memref<2000xf64>
    }
  }
  return
}
