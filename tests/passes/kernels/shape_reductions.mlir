// RUN: shape_reductions
#ij = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// ----- a sum of three items is unrolled
// CHECK-NOT: ng.fill
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]}
// CHECK-COUNT-3: arith.addf
func.func @main(%x: memref<192xf64>, %sums: memref<64xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [64, 3], strides: [3, 1]
      : memref<192xf64> to memref<64x3xf64, strided<[3, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<64xf64>, f64) -> memref<64xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<64x3xf64, strided<[3, 1]>>) outs(%totals : memref<64xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  return
}

// ----- a long float32 sum gets a float64 total
// CHECK: linalg.generic {{.*}}"reduction"
// CHECK: arith.extf
// CHECK: arith.addf {{.*}} : f64
// CHECK: linalg.generic
// CHECK: arith.truncf
func.func @main(%x: memref<400000xf32>, %sums: memref<4xf32>) {
  %nothing = arith.constant 0.0 : f32
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [4, 100000], strides: [100000, 1]
      : memref<400000xf32> to memref<4x100000xf32, strided<[100000, 1]>>
  %totals = "ng.fill"(%sums, %nothing) : (memref<4xf32>, f32) -> memref<4xf32>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<4x100000xf32, strided<[100000, 1]>>) outs(%totals : memref<4xf32>) {
  ^point(%item: f32, %total: f32):
    %next = arith.addf %total, %item : f32
    linalg.yield %next : f32
  }
  return
}
