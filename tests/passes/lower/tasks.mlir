// RUN: tasks

// ----- a parallel loop becomes a function of a range
// CHECK-LABEL: @main
// CHECK-NOT: scf.for
// CHECK: "ng.parallel"(%c1000{{.*}} task = @task_0
// CHECK-LABEL: func.func private @task_0
// CHECK-SAME: (%arg0: memref<1000xf64>, %[[BEGIN:.+]]: i64, %[[END:.+]]: i64)
// CHECK: scf.for {{.*}} = %[[BEGIN]] to %[[END]]
// CHECK: memref.store {{.*}}, %arg0
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %zero, %x[%at_i] : memref<1000xf64>
  } {ng.parallel}
  return
}
