// RUN: drop_empty
#each = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// ----- a kernel with no points goes
// CHECK: @main
// CHECK-NOT: linalg.generic
func.func @main(%x: memref<0xf64>, %y: memref<0xf64>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<0xf64>) outs(%y : memref<0xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- a sum of no items leaves its initial value
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]}
// CHECK-NOT: arith.addf
// CHECK: linalg.yield %cst
func.func @main(%x: memref<0xf64>, %sums: memref<4xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [4, 0], strides: [1, 1]
      : memref<0xf64> to memref<4x0xf64, strided<[1, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<4xf64>, f64) -> memref<4xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<4x0xf64, strided<[1, 1]>>) outs(%totals : memref<4xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  return
}
