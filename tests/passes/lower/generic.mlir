// RUN: generic

// ----- a map is a generic with identity maps
// CHECK: #[[EACH:.+]] = affine_map<(d0) -> (d0)>
// CHECK: linalg.generic {indexing_maps = [#[[EACH]], #[[EACH]]], iterator_types = ["parallel"]}
// CHECK-SAME: ins(%arg0 : memref<64xf64>) outs(%arg1 : memref<64xf64>)
// CHECK: math.exp
// CHECK-NOT: linalg.map
func.func @main(%x: memref<64xf64>, %y: memref<64xf64>) {
  linalg.map { math.exp } ins(%x : memref<64xf64>) outs(%y : memref<64xf64>)
  return
}
