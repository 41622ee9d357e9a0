// RUN: in_place
#each = affine_map<(i) -> (i)>

// ----- the result takes the place of the temporary
// CHECK-NOT: memref.alloc
// CHECK: math.exp
// CHECK-NOT: memref.alloc
// CHECK: math.sqrt
func.func @main(%x: memref<64xf64>, %out: memref<64xf64>) attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%powers : memref<64xf64>) outs(%out : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- a point reads another item than it writes
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<64xf64>) attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  %reversed = memref.reinterpret_cast %powers to offset: [63], sizes: [64], strides: [-1]
      : memref<64xf64> to memref<64xf64, strided<[-1], offset: 63>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%reversed : memref<64xf64, strided<[-1], offset: 63>>) outs(%out : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- a point reads at a computed address
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<64xf64>, %places: memref<64xi64>)
    attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%places : memref<64xi64>) outs(%out : memref<64xf64>) {
  ^point(%place: i64, %unused: f64):
    %i = linalg.index 0 : index
    %offset = arith.index_cast %place : i64 to index
    %address = arith.addi %i, %offset : index
    %picked = memref.load %powers[%address] : memref<64xf64>
    linalg.yield %picked : f64
  }
  return
}

// ----- the items differ in type
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<64xi64>) attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%powers : memref<64xf64>) outs(%out : memref<64xi64>) {
  ^point(%item: f64, %unused: i64):
    %whole = arith.fptosi %item : f64 to i64
    linalg.yield %whole : i64
  }
  return
}

// ----- the temporary is larger than the result
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<32xf64>) attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  %front = memref.reinterpret_cast %powers to offset: [0], sizes: [32], strides: [1]
      : memref<64xf64> to memref<32xf64, strided<[1]>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%front : memref<32xf64, strided<[1]>>) outs(%out : memref<32xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- the size of the temporary is known only at run time
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<64xf64>, %n: index)
    attributes {ng.results = array<i64: 1>} {
  %room = memref.alloc(%n) : memref<?xf64>
  %powers = memref.reinterpret_cast %room to offset: [0], sizes: [64], strides: [1]
      : memref<?xf64> to memref<64xf64, strided<[1]>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64, strided<[1]>>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%powers : memref<64xf64, strided<[1]>>) outs(%out : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- the kernel writes the result in two places
// REFUSED-BY: can_overwrite
func.func @main(%x: memref<64xf64>, %out: memref<128xf64>)
    attributes {ng.results = array<i64: 1>} {
  %powers = memref.alloc() : memref<64xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%powers : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  %front = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1]
      : memref<128xf64> to memref<64xf64, strided<[1]>>
  %back = memref.reinterpret_cast %out to offset: [64], sizes: [64], strides: [1]
      : memref<128xf64> to memref<64xf64, strided<[1], offset: 64>>
  linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%powers : memref<64xf64>)
      outs(%front, %back : memref<64xf64, strided<[1]>>, memref<64xf64, strided<[1], offset: 64>>) {
  ^point(%item: f64, %unused: f64, %also_unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root, %item : f64, f64
  }
  return
}
