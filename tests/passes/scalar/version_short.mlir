// RUN: version_short
#each = affine_map<(i) -> (i)>

// ----- many lengths that the data gives
// CHECK: scf.if
// CHECK: linalg.generic
// CHECK: else
// CHECK: ng.role = "short"
func.func @main(%lengths: memref<2000xi64>, %x: memref<5000xf64>, %y: memref<5000xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 2000 : index
  scf.for %i = %c0 to %count step %c1 {
    %read = memref.load %lengths[%i] : memref<2000xi64>
    %length = arith.index_cast %read : i64 to index
    %from = memref.reinterpret_cast %x to offset: [0], sizes: [%length], strides: [1]
        : memref<5000xf64> to memref<?xf64, strided<[1], offset: 0>>
    %to = memref.reinterpret_cast %y to offset: [0], sizes: [%length], strides: [1]
        : memref<5000xf64> to memref<?xf64, strided<[1], offset: 0>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<?xf64, strided<[1], offset: 0>>) outs(%to : memref<?xf64, strided<[1], offset: 0>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
  }
  return
}

// ----- too few to repay a second kernel
// REFUSED-BY: is_often_ragged
func.func @main(%lengths: memref<2000xi64>, %x: memref<5000xf64>, %y: memref<5000xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 20 : index
  scf.for %i = %c0 to %count step %c1 {
    %read = memref.load %lengths[%i] : memref<2000xi64>
    %length = arith.index_cast %read : i64 to index
    %from = memref.reinterpret_cast %x to offset: [0], sizes: [%length], strides: [1]
        : memref<5000xf64> to memref<?xf64, strided<[1], offset: 0>>
    %to = memref.reinterpret_cast %y to offset: [0], sizes: [%length], strides: [1]
        : memref<5000xf64> to memref<?xf64, strided<[1], offset: 0>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<?xf64, strided<[1], offset: 0>>) outs(%to : memref<?xf64, strided<[1], offset: 0>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
  }
  return
}
