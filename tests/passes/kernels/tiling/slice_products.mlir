// RUN: slice_products
#left = affine_map<(i, j, k) -> (i, k)>
#right = affine_map<(i, j, k) -> (j, k)>
#out = affine_map<(i, j, k) -> (i, j)>

// ----- each slice's product goes to a temporary, which is added to the result
// CHECK: ng.role = "total"
// CHECK: scf.for
// CHECK: memref.alloc
// CHECK: arith.mulf
// CHECK: ng.role = "total"
// CHECK: ng.tiles
func.func @main(%x: memref<1280000xf64>, %y: memref<1280000xf64>, %out: memref<25600xf64>) {
  %zero = arith.constant 0.0 : f64
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [160, 8000], strides: [1, 160]
      : memref<1280000xf64> to memref<160x8000xf64, strided<[1, 160], offset: 0>>
  %right = memref.reinterpret_cast %y to offset: [0], sizes: [160, 8000], strides: [1, 160]
      : memref<1280000xf64> to memref<160x8000xf64, strided<[1, 160], offset: 0>>
  %rows = memref.reinterpret_cast %out to offset: [0], sizes: [160, 160], strides: [160, 1]
      : memref<25600xf64> to memref<160x160xf64, strided<[160, 1], offset: 0>>
  %totals = "ng.fill"(%rows, %zero) : (memref<160x160xf64, strided<[160, 1], offset: 0>>, f64)
      -> memref<160x160xf64, strided<[160, 1], offset: 0>>
  linalg.generic {indexing_maps = [#left, #right, #out], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%left, %right : memref<160x8000xf64, strided<[1, 160], offset: 0>>, memref<160x8000xf64, strided<[1, 160], offset: 0>>)
      outs(%totals : memref<160x160xf64, strided<[160, 1], offset: 0>>) {
  ^point(%a: f64, %b: f64, %old: f64):
    %term = arith.mulf %a, %b : f64
    %new = arith.addf %old, %term : f64
    linalg.yield %new : f64
  }
  return
}

// ----- the operands fit the cache
// REFUSED-BY: _depth_of_slices
func.func @main(%x: memref<64000xf64>, %y: memref<64000xf64>, %out: memref<25600xf64>) {
  %zero = arith.constant 0.0 : f64
  %left = memref.reinterpret_cast %x to offset: [0], sizes: [160, 400], strides: [1, 160]
      : memref<64000xf64> to memref<160x400xf64, strided<[1, 160], offset: 0>>
  %right = memref.reinterpret_cast %y to offset: [0], sizes: [160, 400], strides: [1, 160]
      : memref<64000xf64> to memref<160x400xf64, strided<[1, 160], offset: 0>>
  %rows = memref.reinterpret_cast %out to offset: [0], sizes: [160, 160], strides: [160, 1]
      : memref<25600xf64> to memref<160x160xf64, strided<[160, 1], offset: 0>>
  %totals = "ng.fill"(%rows, %zero) : (memref<160x160xf64, strided<[160, 1], offset: 0>>, f64)
      -> memref<160x160xf64, strided<[160, 1], offset: 0>>
  linalg.generic {indexing_maps = [#left, #right, #out], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%left, %right : memref<160x400xf64, strided<[1, 160], offset: 0>>, memref<160x400xf64, strided<[1, 160], offset: 0>>)
      outs(%totals : memref<160x160xf64, strided<[160, 1], offset: 0>>) {
  ^point(%a: f64, %b: f64, %old: f64):
    %term = arith.mulf %a, %b : f64
    %new = arith.addf %old, %term : f64
    linalg.yield %new : f64
  }
  return
}
