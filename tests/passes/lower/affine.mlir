// RUN: affine
#each = affine_map<(i) -> (i)>

// ----- a kernel becomes a function of loops over vectors
// CHECK-LABEL: @main
// CHECK-NOT: linalg.generic
// CHECK: call @kernel_0
// CHECK-LABEL: func.func private @kernel_0
// CHECK: affine.for
// CHECK: math.sqrt {{.*}} : vector<{{[0-9]+}}xf64>
func.func @main(%x: memref<1024xf64>, %y: memref<1024xf64>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<1024xf64>) outs(%y : memref<1024xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}
