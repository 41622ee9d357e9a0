// RUN: shifts

// ----- only a power of two becomes a shift
// CHECK: arith.shrsi %arg0, %c3_i64
// CHECK: arith.floordivsi %arg0, %c6_i64
func.func @main(%n: i64, %out: memref<2xi64>) {
  %c6 = arith.constant 6 : i64
  %c8 = arith.constant 8 : i64
  %at0 = arith.constant 0 : index
  %at1 = arith.constant 1 : index
  %eighth = arith.floordivsi %n, %c8 : i64
  %sixth = arith.floordivsi %n, %c6 : i64
  memref.store %eighth, %out[%at0] : memref<2xi64>
  memref.store %sixth, %out[%at1] : memref<2xi64>
  return
}
