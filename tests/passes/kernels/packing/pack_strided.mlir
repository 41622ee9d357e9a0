// RUN: pack_strided

// ----- every third item is copied once, before both loops
// CHECK: %[[COPY:.+]] = memref.alloc
// CHECK: %arg0
// CHECK: scf.for
// CHECK: scf.for
// CHECK-NOT: %arg0
// CHECK: memref.load %[[COPY]]
// CHECK: ng.lanes = 4
func.func @main(%points: memref<192xf64>, %y: memref<64xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %c64 = arith.constant 64 : i64
  scf.for %i = %c0 to %c64 step %c1 : i64 {
    scf.for %j = %c0 to %c64 step %c1 : i64 {
      %first = arith.muli %j, %c3 overflow<nsw> : i64
      %at_first = arith.index_cast %first : i64 to index
      %item = memref.load %points[%at_first] : memref<192xf64>
      %at_j = arith.index_cast %j : i64 to index
      memref.store %item, %y[%at_j] : memref<64xf64>
    } {ng.lanes = 4}
  }
  return
}
