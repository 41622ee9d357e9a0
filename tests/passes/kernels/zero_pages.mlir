// RUN: zero_pages
#each = affine_map<(i) -> (i)>

// ----- ten items are written
// CHECK-NOT: linalg.generic
// CHECK: memref.store
func.func @main(%x: f64, %out: memref<1000000xf64>) attributes {ng.results = array<i64: 1>} {
  %zero = arith.constant 0.0 : f64
  %c0 = arith.constant 0 : index
  %step = arith.constant 100000 : index
  %stop = arith.constant 1000000 : index
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%out : memref<1000000xf64>) {
  ^point(%unused: f64):
    linalg.yield %zero : f64
  }
  scf.for %i = %c0 to %stop step %step {
    memref.store %x, %out[%i] : memref<1000000xf64>
  }
  return
}

// ----- every page is written
// REFUSED-BY: is_hardly_touched
func.func @main(%x: f64, %out: memref<1000000xf64>) attributes {ng.results = array<i64: 1>} {
  %zero = arith.constant 0.0 : f64
  %c0 = arith.constant 0 : index
  %step = arith.constant 100 : index
  %stop = arith.constant 1000000 : index
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%out : memref<1000000xf64>) {
  ^point(%unused: f64):
    linalg.yield %zero : f64
  }
  scf.for %i = %c0 to %stop step %step {
    memref.store %x, %out[%i] : memref<1000000xf64>
  }
  return
}
