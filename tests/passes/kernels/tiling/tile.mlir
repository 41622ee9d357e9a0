// RUN: tile
#ij = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

// ----- a row is divided by its sum while it is in the cache
// CHECK: scf.for
// CHECK: memref.alloc
// CHECK: arith.addf
// CHECK-NOT: scf.for
// CHECK: arith.divf
// CHECK: } {ng.parallel, ng.tiles}
func.func @main(%x: memref<262144xf64>, %y: memref<262144xf64>) {
  %zero = arith.constant 0.0 : f64
  %sums = memref.alloc() : memref<512xf64>
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<512xf64>, f64) -> memref<512xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<512x512xf64, strided<[512, 1]>>) outs(%totals : memref<512xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%rows, %sums : memref<512x512xf64, strided<[512, 1]>>, memref<512xf64>)
      outs(%out : memref<512x512xf64, strided<[512, 1]>>) {
  ^point(%left: f64, %right: f64, %unused: f64):
    %share = arith.divf %left, %right : f64
    linalg.yield %share : f64
  }
  return
}

// ----- a row needs the sum of the next row
// REFUSED-BY: stay_in_their_tiles
// CHECK: arith.addf
// CHECK: ng.tiles
// CHECK: arith.divf
func.func @main(%x: memref<262144xf64>, %y: memref<262144xf64>, %sums: memref<513xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %own = memref.reinterpret_cast %sums to offset: [0], sizes: [512], strides: [1]
      : memref<513xf64> to memref<512xf64, strided<[1]>>
  %following = memref.reinterpret_cast %sums to offset: [1], sizes: [512], strides: [1]
      : memref<513xf64> to memref<512xf64, strided<[1], offset: 1>>
  %totals = "ng.fill"(%own, %zero)
      : (memref<512xf64, strided<[1]>>, f64) -> memref<512xf64, strided<[1]>>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<512x512xf64, strided<[512, 1]>>)
      outs(%totals : memref<512xf64, strided<[1]>>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%rows, %following
          : memref<512x512xf64, strided<[512, 1]>>, memref<512xf64, strided<[1], offset: 1>>)
      outs(%out : memref<512x512xf64, strided<[512, 1]>>) {
  ^point(%left: f64, %right: f64, %unused: f64):
    %share = arith.divf %left, %right : f64
    linalg.yield %share : f64
  }
  return
}

// ----- a row also needs the sums of all the rows
// REFUSED-BY: stay_in_their_tiles
// CHECK: arith.addf
// CHECK: ng.tiles
// CHECK: arith.divf
func.func @main(%x: memref<262144xf64>, %y: memref<262144xf64>, %sums: memref<512xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<512xf64>, f64) -> memref<512xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<512x512xf64, strided<[512, 1]>>) outs(%totals : memref<512xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #column, #ij],
                  iterator_types = ["parallel", "parallel"]}
      ins(%rows, %sums, %sums
          : memref<512x512xf64, strided<[512, 1]>>, memref<512xf64>, memref<512xf64>)
      outs(%out : memref<512x512xf64, strided<[512, 1]>>) {
  ^point(%item: f64, %sum: f64, %other: f64, %unused: f64):
    %share = arith.divf %item, %sum : f64
    %scaled = arith.mulf %share, %other : f64
    linalg.yield %scaled : f64
  }
  return
}

// ----- a row also needs a sum that moves at another pace
// REFUSED-BY: stay_in_their_tiles
// CHECK: arith.addf
// CHECK: ng.tiles
// CHECK: arith.divf
func.func @main(%x: memref<262144xf64>, %y: memref<262144xf64>, %sums: memref<512xf64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %reversed = memref.reinterpret_cast %sums to offset: [511], sizes: [512], strides: [-1]
      : memref<512xf64> to memref<512xf64, strided<[-1], offset: 511>>
  %totals = "ng.fill"(%sums, %zero) : (memref<512xf64>, f64) -> memref<512xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<512x512xf64, strided<[512, 1]>>) outs(%totals : memref<512xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #row, #ij],
                  iterator_types = ["parallel", "parallel"]}
      ins(%rows, %sums, %reversed
          : memref<512x512xf64, strided<[512, 1]>>,
            memref<512xf64>, memref<512xf64, strided<[-1], offset: 511>>)
      outs(%out : memref<512x512xf64, strided<[512, 1]>>) {
  ^point(%item: f64, %sum: f64, %other: f64, %unused: f64):
    %share = arith.divf %item, %sum : f64
    %scaled = arith.mulf %share, %other : f64
    linalg.yield %scaled : f64
  }
  return
}

// ----- a row also needs a sum at a computed address
// REFUSED-BY: stay_in_their_tiles
// CHECK: arith.addf
// CHECK: ng.tiles
// CHECK: arith.divf
func.func @main(%x: memref<262144xf64>, %y: memref<262144xf64>, %sums: memref<512xf64>, %places: memref<512xi64>) {
  %zero = arith.constant 0.0 : f64
  %rows = memref.reinterpret_cast %x to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %out = memref.reinterpret_cast %y to offset: [0], sizes: [512, 512], strides: [512, 1]
      : memref<262144xf64> to memref<512x512xf64, strided<[512, 1]>>
  %totals = "ng.fill"(%sums, %zero) : (memref<512xf64>, f64) -> memref<512xf64>
  linalg.generic {indexing_maps = [#ij, #row], iterator_types = ["parallel", "reduction"]}
      ins(%rows : memref<512x512xf64, strided<[512, 1]>>) outs(%totals : memref<512xf64>) {
  ^point(%item: f64, %total: f64):
    %next = arith.addf %total, %item : f64
    linalg.yield %next : f64
  }
  linalg.generic {indexing_maps = [#ij, #row, #row, #ij],
                  iterator_types = ["parallel", "parallel"]}
      ins(%rows, %sums, %places
          : memref<512x512xf64, strided<[512, 1]>>, memref<512xf64>, memref<512xi64>)
      outs(%out : memref<512x512xf64, strided<[512, 1]>>) {
  ^point(%item: f64, %sum: f64, %place: i64, %unused: f64):
    %at_place = arith.index_cast %place : i64 to index
    %other = memref.load %sums[%at_place] : memref<512xf64>
    %share = arith.divf %item, %sum : f64
    %scaled = arith.mulf %share, %other : f64
    linalg.yield %scaled : f64
  }
  return
}
