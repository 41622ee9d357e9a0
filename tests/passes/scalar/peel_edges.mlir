// RUN: peel_edges

// ----- only the last iteration wraps around
// CHECK: scf.for {{.*}} = %c0_i64 to %c999_i64
// CHECK-NOT: ng.floormod
// CHECK: memref.store
// CHECK: memref.load %arg0[%c0]
// CHECK: memref.store {{.*}}, %arg1[%c999]
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %next = arith.addi %i, %c1 overflow<nsw> : i64
    %wrapped = "ng.floormod"(%next, %c1000) : (i64, i64) -> i64
    %at_wrapped = arith.index_cast %wrapped : i64 to index
    %item = memref.load %x[%at_wrapped] : memref<1000xf64>
    %at_i = arith.index_cast %i : i64 to index
    memref.store %item, %y[%at_i] : memref<1000xf64>
  }
  return
}
