// RUN: exit_early
#each = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>

// ----- the search runs stretch by stretch
// CHECK: scf.while
// CHECK: linalg.generic
// CHECK: memref.load
func.func @main(%x: memref<100000xf64>, %limit: f64, %found: memref<1xi8>) {
  %none = arith.constant 0 : i8
  %cell = memref.reinterpret_cast %found to offset: [0], sizes: [], strides: []
      : memref<1xi8> to memref<i8, strided<[], offset: 0>>
  %total = "ng.fill"(%cell, %none) : (memref<i8, strided<[], offset: 0>>, i8) -> memref<i8, strided<[], offset: 0>>
  linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
      ins(%x : memref<100000xf64>) outs(%total : memref<i8, strided<[], offset: 0>>) {
  ^point(%item: f64, %old: i8):
    %is_over = arith.cmpf ogt, %item, %limit : f64
    %flag = arith.extui %is_over : i1 to i8
    %new = arith.ori %old, %flag : i8
    linalg.yield %new : i8
  }
  return
}

// ----- no item decides a parity
// REFUSED-BY: can_exit_early
func.func @main(%x: memref<100000xf64>, %limit: f64, %found: memref<1xi8>) {
  %none = arith.constant 0 : i8
  %cell = memref.reinterpret_cast %found to offset: [0], sizes: [], strides: []
      : memref<1xi8> to memref<i8, strided<[], offset: 0>>
  %total = "ng.fill"(%cell, %none) : (memref<i8, strided<[], offset: 0>>, i8) -> memref<i8, strided<[], offset: 0>>
  linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
      ins(%x : memref<100000xf64>) outs(%total : memref<i8, strided<[], offset: 0>>) {
  ^point(%item: f64, %old: i8):
    %is_over = arith.cmpf ogt, %item, %limit : f64
    %flag = arith.extui %is_over : i1 to i8
    %new = arith.xori %old, %flag : i8
    linalg.yield %new : i8
  }
  return
}
