// RUN: skew_steps
#each = affine_map<(i) -> (i)>

// ----- bands and wedges take several steps at a time
// CHECK: linalg.generic
// CHECK: linalg.generic
// CHECK: {ng.parallel, ng.tiles}
// CHECK-NEXT: {ng.indivisible, ng.tiles}
func.func @main(%x: memref<2000000xf64>, %y: memref<2000000xf64>) {
  %from = memref.reinterpret_cast %x to offset: [2], sizes: [1999998], strides: [1]
      : memref<2000000xf64> to memref<1999998xf64, strided<[1], offset: 2>>
  %to = memref.reinterpret_cast %y to offset: [1], sizes: [1999998], strides: [1]
      : memref<2000000xf64> to memref<1999998xf64, strided<[1], offset: 1>>
  %back = memref.reinterpret_cast %x to offset: [1], sizes: [1999998], strides: [1]
      : memref<2000000xf64> to memref<1999998xf64, strided<[1], offset: 1>>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 20 : index
  scf.for %i = %c0 to %count step %c1 {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<1999998xf64, strided<[1], offset: 2>>) outs(%to : memref<1999998xf64, strided<[1], offset: 1>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%to : memref<1999998xf64, strided<[1], offset: 1>>) outs(%back : memref<1999998xf64, strided<[1], offset: 1>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
  }
  return
}
