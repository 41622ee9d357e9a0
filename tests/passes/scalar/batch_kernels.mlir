// RUN: batch_kernels
#each = affine_map<(i) -> (i)>

// ----- the loop over columns becomes an axis
// CHECK-NOT: scf.for
// CHECK: iterator_types = ["parallel", "parallel"]
func.func @main(%x: memref<5000xf64>, %y: memref<5000xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 99 : index
  scf.for %i = %c0 to %count step %c1 {
    %next = arith.addi %i, %c1 overflow<nsw> : index
    %from = memref.reinterpret_cast %x to offset: [%i], sizes: [50], strides: [100]
        : memref<5000xf64> to memref<50xf64, strided<[100], offset: ?>>
    %to = memref.reinterpret_cast %y to offset: [%i], sizes: [50], strides: [100]
        : memref<5000xf64> to memref<50xf64, strided<[100], offset: ?>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<50xf64, strided<[100], offset: ?>>) outs(%to : memref<50xf64, strided<[100], offset: ?>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
  }
  return
}

// ----- each column is made from the one before
// REFUSED-BY: can_batch
func.func @main(%x: memref<5000xf64>, %y: memref<5000xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 99 : index
  scf.for %i = %c0 to %count step %c1 {
    %next = arith.addi %i, %c1 overflow<nsw> : index
    %from = memref.reinterpret_cast %x to offset: [%i], sizes: [50], strides: [100]
        : memref<5000xf64> to memref<50xf64, strided<[100], offset: ?>>
    %to = memref.reinterpret_cast %x to offset: [%next], sizes: [50], strides: [100]
        : memref<5000xf64> to memref<50xf64, strided<[100], offset: ?>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<50xf64, strided<[100], offset: ?>>) outs(%to : memref<50xf64, strided<[100], offset: ?>>) {
    ^point(%item: f64, %unused: f64):
      %negative = arith.negf %item : f64
      linalg.yield %negative : f64
    }
  }
  return
}
