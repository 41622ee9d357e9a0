// RUN: fuse
#each = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

// ----- a consumer of the same items merges with their producer
// CHECK: linalg.generic
// CHECK: %[[POWER:.+]] = math.exp
// CHECK-NOT: linalg.generic
// CHECK: math.sqrt %[[POWER]]
// CHECK-NOT: linalg.generic
func.func @main(%x: memref<64xf64>, %y: memref<64xf64>, %z: memref<64xf64>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%y : memref<64xf64>) outs(%z : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- the consumer reads the next item
// REFUSED-BY: can_merge
func.func @main(%x: memref<64xf64>, %y: memref<65xf64>, %z: memref<64xf64>) {
  %heads = memref.reinterpret_cast %y to offset: [0], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1]>>
  %tails = memref.reinterpret_cast %y to offset: [1], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1], offset: 1>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%heads : memref<64xf64, strided<[1]>>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%tails : memref<64xf64, strided<[1], offset: 1>>) outs(%z : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- the consumer reads at computed addresses
// REFUSED-BY: can_merge
func.func @main(%x: memref<64xf64>, %y: memref<64xf64>, %z: memref<64xf64>, %places: memref<64xi64>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%x, %places : memref<64xf64>, memref<64xi64>) outs(%z : memref<64xf64>) {
  ^point(%item: f64, %place: i64, %unused: f64):
    %at_place = arith.index_cast %place : i64 to index
    %picked = memref.load %y[%at_place] : memref<64xf64>
    %sum = arith.addf %item, %picked : f64
    linalg.yield %sum : f64
  }
  return
}

// ----- the consumer needs a finished total
// REFUSED-BY: can_merge
func.func @main(%x: memref<256xf64>, %sums: memref<16xf64>, %y: memref<256xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [16, 16], strides: [16, 1]
      : memref<256xf64> to memref<16x16xf64, strided<[16, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [16, 16], strides: [16, 1]
      : memref<256xf64> to memref<16x16xf64, strided<[16, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<16xf64>, f64) -> memref<16xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<16x16xf64, strided<[16, 1]>>) outs(%totals : memref<16xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%rows, %sums : memref<16x16xf64, strided<[16, 1]>>, memref<16xf64>)
      outs(%out : memref<16x16xf64, strided<[16, 1]>>) {
  ^point(%left: f64, %right: f64, %unused: f64):
    %share = arith.divf %left, %right : f64
    linalg.yield %share : f64
  }
  return
}

// ----- two reductions of one array over the same axis merge
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: arith.addf
// CHECK-NOT: linalg.generic
// CHECK: arith.mulf
func.func @main(%x: memref<256xf64>, %sums: memref<16xf64>, %others: memref<16xf64>) {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [16, 16], strides: [16, 1]
      : memref<256xf64> to memref<16x16xf64, strided<[16, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<16xf64>, f64) -> memref<16xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<16x16xf64, strided<[16, 1]>>) outs(%totals : memref<16xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  %products = "ng.fill"(%others, %one) : (memref<16xf64>, f64) -> memref<16xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<16x16xf64, strided<[16, 1]>>) outs(%products : memref<16xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.mulf %total, %item : f64
    linalg.yield %next : f64
  }
  return
}

// ----- the reductions are over different axes
// REFUSED-BY: can_merge
func.func @main(%x: memref<256xf64>, %sums: memref<16xf64>, %others: memref<16xf64>) {
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [16, 16], strides: [16, 1]
      : memref<256xf64> to memref<16x16xf64, strided<[16, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<16xf64>, f64) -> memref<16xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<16x16xf64, strided<[16, 1]>>) outs(%totals : memref<16xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  %products = "ng.fill"(%others, %one) : (memref<16xf64>, f64) -> memref<16xf64>
  linalg.generic {indexing_maps = [#ij, #column], iterator_types = ["reduction", "parallel"]}
      ins(%rows : memref<16x16xf64, strided<[16, 1]>>) outs(%products : memref<16xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.mulf %total, %item : f64
    linalg.yield %next : f64
  }
  return
}

// ----- a temporary is computed where it is read, at any shift
// CHECK-NOT: memref.alloc
// CHECK: memref.reinterpret_cast %arg0 to offset: [1]
// CHECK: linalg.generic
// CHECK: %[[ROOT:.+]] = math.sqrt
// CHECK-NOT: linalg.generic
// CHECK: math.exp %[[ROOT]]
func.func @main(%x: memref<65xf64>, %y: memref<64xf64>) {
  %roots = memref.alloc() : memref<65xf64>
  %tails = memref.reinterpret_cast %roots to offset: [1], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1], offset: 1>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<65xf64>) outs(%roots : memref<65xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%tails : memref<64xf64, strided<[1], offset: 1>>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  return
}

// ----- its operand is written in between
// REFUSED-BY: _can_recompute
func.func @main(%x: memref<65xf64>, %y: memref<64xf64>) {
  %at5 = arith.constant 5 : index
  %zero = arith.constant 0.0 : f64
  %roots = memref.alloc() : memref<65xf64>
  %tails = memref.reinterpret_cast %roots to offset: [1], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1], offset: 1>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<65xf64>) outs(%roots : memref<65xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  memref.store %zero, %x[%at5] : memref<65xf64>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%tails : memref<64xf64, strided<[1], offset: 1>>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  return
}

// ----- Python may write its operand in between
// REFUSED-BY: _can_recompute
func.func @main(%x: memref<65xf64>, %y: memref<64xf64>) {
  %roots = memref.alloc() : memref<65xf64>
  %tails = memref.reinterpret_cast %roots to offset: [1], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1], offset: 1>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<65xf64>) outs(%roots : memref<65xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  "ng.host_call"() {callee = 0, writes = 0} : () -> ()
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%tails : memref<64xf64, strided<[1], offset: 1>>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  return
}

// ----- the reader overwrites its operand at a shift
// REFUSED-BY: _can_recompute
func.func @main(%x: memref<65xf64>) {
  %roots = memref.alloc() : memref<65xf64>
  %heads = memref.reinterpret_cast %roots to offset: [0], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1]>>
  %tails = memref.reinterpret_cast %x to offset: [1], sizes: [64], strides: [1]
      : memref<65xf64> to memref<64xf64, strided<[1], offset: 1>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<65xf64>) outs(%roots : memref<65xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%heads : memref<64xf64, strided<[1]>>)
      outs(%tails : memref<64xf64, strided<[1], offset: 1>>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  return
}

// ----- it is computed from other items of itself
// REFUSED-BY: _can_recompute
func.func @main(%x: memref<65xf64>, %y: memref<63xf64>) {
  %room = memref.alloc() : memref<129xf64>
  %front = memref.reinterpret_cast %room to offset: [0], sizes: [65], strides: [1]
      : memref<129xf64> to memref<65xf64, strided<[1]>>
  %early = memref.reinterpret_cast %room to offset: [1], sizes: [64], strides: [1]
      : memref<129xf64> to memref<64xf64, strided<[1], offset: 1>>
  %back = memref.reinterpret_cast %room to offset: [65], sizes: [64], strides: [1]
      : memref<129xf64> to memref<64xf64, strided<[1], offset: 65>>
  %late = memref.reinterpret_cast %room to offset: [66], sizes: [63], strides: [1]
      : memref<129xf64> to memref<63xf64, strided<[1], offset: 66>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<65xf64>) outs(%front : memref<65xf64, strided<[1]>>) {
  ^point(%item: f64, %unused: f64):
    linalg.yield %item : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%early : memref<64xf64, strided<[1], offset: 1>>)
      outs(%back : memref<64xf64, strided<[1], offset: 65>>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%late : memref<63xf64, strided<[1], offset: 66>>) outs(%y : memref<63xf64>) {
  ^point(%item: f64, %unused: f64):
    %power = math.exp %item : f64
    linalg.yield %power : f64
  }
  return
}

// ----- a reader is cut at the seam of a concatenation
// CHECK-NOT: memref.alloc
// CHECK: linalg.generic {{.*}}4096xf64
// CHECK: math.sqrt
// CHECK: linalg.generic {{.*}}4096xf64
// CHECK: math.sqrt
// CHECK-NOT: linalg.generic
func.func @main(%x: memref<8192xf64>, %y: memref<8192xf64>) {
  %rolled = memref.alloc() : memref<8192xf64>
  %front = memref.reinterpret_cast %x to offset: [0], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1]>>
  %back = memref.reinterpret_cast %x to offset: [4096], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1], offset: 4096>>
  %new_front = memref.reinterpret_cast %rolled to offset: [0], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1]>>
  %new_back = memref.reinterpret_cast %rolled to offset: [4096], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1], offset: 4096>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%back : memref<4096xf64, strided<[1], offset: 4096>>)
      outs(%new_front : memref<4096xf64, strided<[1]>>) {
  ^point(%item: f64, %unused: f64):
    linalg.yield %item : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%front : memref<4096xf64, strided<[1]>>)
      outs(%new_back : memref<4096xf64, strided<[1], offset: 4096>>) {
  ^point(%item: f64, %unused: f64):
    linalg.yield %item : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%rolled : memref<8192xf64>) outs(%y : memref<8192xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}

// ----- the first piece would overwrite what the second reads
// REFUSED-BY: _can_run_in_sequence
func.func @main(%x: memref<8192xf64>) {
  %rolled = memref.alloc() : memref<8192xf64>
  %front = memref.reinterpret_cast %x to offset: [0], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1]>>
  %back = memref.reinterpret_cast %x to offset: [4096], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1], offset: 4096>>
  %new_front = memref.reinterpret_cast %rolled to offset: [0], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1]>>
  %new_back = memref.reinterpret_cast %rolled to offset: [4096], sizes: [4096], strides: [1]
      : memref<8192xf64> to memref<4096xf64, strided<[1], offset: 4096>>
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%back : memref<4096xf64, strided<[1], offset: 4096>>)
      outs(%new_front : memref<4096xf64, strided<[1]>>) {
  ^point(%item: f64, %unused: f64):
    linalg.yield %item : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%front : memref<4096xf64, strided<[1]>>)
      outs(%new_back : memref<4096xf64, strided<[1], offset: 4096>>) {
  ^point(%item: f64, %unused: f64):
    linalg.yield %item : f64
  }
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%rolled : memref<8192xf64>) outs(%x : memref<8192xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}
