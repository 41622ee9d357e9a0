// RUN: halve_symmetric
#left = affine_map<(i, j, k) -> (i, k)>
#right = affine_map<(i, j, k) -> (j, k)>
#out = affine_map<(i, j, k) -> (i, j)>

// ----- the product goes to a temporary, whose upper triangle is mirrored
// CHECK: memref.alloc
// CHECK: arith.mulf
// CHECK: ng.role = "mirror"
// CHECK: arith.select
func.func @main(%x: memref<8192xf64>, %y: memref<8192xf64>, %out: memref<16384xf64>) {
  %zero = arith.constant 0.0 : f64
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [128, 64], strides: [1, 128]
      : memref<8192xf64> to memref<128x64xf64, strided<[1, 128], offset: 0>>
  %right = memref.reinterpret_cast %x to offset: [0], sizes: [128, 64], strides: [1, 128]
      : memref<8192xf64> to memref<128x64xf64, strided<[1, 128], offset: 0>>
  %rows = memref.reinterpret_cast %out to offset: [0], sizes: [128, 128], strides: [128, 1]
      : memref<16384xf64> to memref<128x128xf64, strided<[128, 1], offset: 0>>
  %totals = "ng.fill"(%rows, %zero) : (memref<128x128xf64, strided<[128, 1], offset: 0>>, f64)
      -> memref<128x128xf64, strided<[128, 1], offset: 0>>
  linalg.generic {indexing_maps = [#left, #right, #out], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%left, %right : memref<128x64xf64, strided<[1, 128], offset: 0>>, memref<128x64xf64, strided<[1, 128], offset: 0>>)
      outs(%totals : memref<128x128xf64, strided<[128, 1], offset: 0>>) {
  ^point(%a: f64, %b: f64, %old: f64):
    %term = arith.mulf %a, %b : f64
    %new = arith.addf %old, %term : f64
    linalg.yield %new : f64
  }
  return
}

// ----- the factors are different arrays
// REFUSED-BY: is_symmetric
func.func @main(%x: memref<8192xf64>, %y: memref<8192xf64>, %out: memref<16384xf64>) {
  %zero = arith.constant 0.0 : f64
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [128, 64], strides: [1, 128]
      : memref<8192xf64> to memref<128x64xf64, strided<[1, 128], offset: 0>>
  %right = memref.reinterpret_cast %y to offset: [0], sizes: [128, 64], strides: [1, 128]
      : memref<8192xf64> to memref<128x64xf64, strided<[1, 128], offset: 0>>
  %rows = memref.reinterpret_cast %out to offset: [0], sizes: [128, 128], strides: [128, 1]
      : memref<16384xf64> to memref<128x128xf64, strided<[128, 1], offset: 0>>
  %totals = "ng.fill"(%rows, %zero) : (memref<128x128xf64, strided<[128, 1], offset: 0>>, f64)
      -> memref<128x128xf64, strided<[128, 1], offset: 0>>
  linalg.generic {indexing_maps = [#left, #right, #out], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%left, %right : memref<128x64xf64, strided<[1, 128], offset: 0>>, memref<128x64xf64, strided<[1, 128], offset: 0>>)
      outs(%totals : memref<128x128xf64, strided<[128, 1], offset: 0>>) {
  ^point(%a: f64, %b: f64, %old: f64):
    %term = arith.mulf %a, %b : f64
    %new = arith.addf %old, %term : f64
    linalg.yield %new : f64
  }
  return
}
