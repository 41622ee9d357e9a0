// RUN: tile pack parallel=False
// `tile` runs first, since `pack` adds to the report that it starts for each kernel.
#left = affine_map<(i, j, k) -> (i, k)>
#right = affine_map<(i, j, k) -> (k, j)>
#product = affine_map<(i, j, k) -> (i, j)>

// ----- in a @ a.T, one side is copied so that vectors can load it
// CHECK: %[[COPY:.+]] = memref.alloc
// CHECK: linalg.generic {{.*}}ng.role = "pack"
// CHECK: memref.reinterpret_cast %[[COPY]]
// CHECK: linalg.generic {{.*}}"reduction"
func.func @main(%a: memref<1024xf64>, %c: memref<1024xf64>) {
  %zero = arith.constant 0.0 : f64
  %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [32, 1]
      : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
  %rhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [1, 32]
      : memref<1024xf64> to memref<32x32xf64, strided<[1, 32]>>
  %out = memref.reinterpret_cast %c to offset: [0], sizes: [32, 32], strides: [32, 1]
      : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
  %totals = "ng.fill"(%out, %zero)
      : (memref<32x32xf64, strided<[32, 1]>>, f64) -> memref<32x32xf64, strided<[32, 1]>>
  linalg.generic {indexing_maps = [#left, #right, #product],
                  iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%lhs, %rhs : memref<32x32xf64, strided<[32, 1]>>, memref<32x32xf64, strided<[1, 32]>>)
      outs(%totals : memref<32x32xf64, strided<[32, 1]>>) {
  ^point(%left: f64, %right: f64, %total: f64):
    %term = arith.mulf %left, %right : f64
    %next = arith.addf %total, %term : f64
    linalg.yield %next : f64
  }
  return
}

// ----- the copy is made once, before a loop that repeats the product
// CHECK: ng.role = "pack"
// CHECK: scf.for
// CHECK: "reduction"
func.func @main(%a: memref<1024xf64>, %c: memref<1024xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c10 = arith.constant 10 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %step = %c0 to %c10 step %c1 : i64 {
    %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %rhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [1, 32]
        : memref<1024xf64> to memref<32x32xf64, strided<[1, 32]>>
    %out = memref.reinterpret_cast %c to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %totals = "ng.fill"(%out, %zero)
        : (memref<32x32xf64, strided<[32, 1]>>, f64) -> memref<32x32xf64, strided<[32, 1]>>
    linalg.generic {indexing_maps = [#left, #right, #product],
                    iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%lhs, %rhs : memref<32x32xf64, strided<[32, 1]>>, memref<32x32xf64, strided<[1, 32]>>)
        outs(%totals : memref<32x32xf64, strided<[32, 1]>>) {
    ^point(%left: f64, %right: f64, %total: f64):
      %term = arith.mulf %left, %right : f64
      %next = arith.addf %total, %term : f64
      linalg.yield %next : f64
    }
  }
  return
}

// ----- the loop writes the operand
// REFUSED-BY: _is_invariant
// CHECK: scf.for
// CHECK: ng.role = "pack"
// CHECK: "reduction"
func.func @main(%a: memref<1024xf64>, %c: memref<1024xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c10 = arith.constant 10 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %step = %c0 to %c10 step %c1 : i64 {
    %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %rhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [1, 32]
        : memref<1024xf64> to memref<32x32xf64, strided<[1, 32]>>
    %out = memref.reinterpret_cast %c to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %totals = "ng.fill"(%out, %zero)
        : (memref<32x32xf64, strided<[32, 1]>>, f64) -> memref<32x32xf64, strided<[32, 1]>>
    linalg.generic {indexing_maps = [#left, #right, #product],
                    iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%lhs, %rhs : memref<32x32xf64, strided<[32, 1]>>, memref<32x32xf64, strided<[1, 32]>>)
        outs(%totals : memref<32x32xf64, strided<[32, 1]>>) {
    ^point(%left: f64, %right: f64, %total: f64):
      %term = arith.mulf %left, %right : f64
      %next = arith.addf %total, %term : f64
      linalg.yield %next : f64
    }
    %at_step = arith.index_cast %step : i64 to index
    memref.store %zero, %a[%at_step] : memref<1024xf64>
  }
  return
}

// ----- the loop may not run at all
// REFUSED-BY: _is_invariant
// CHECK: scf.for
// CHECK: ng.role = "pack"
// CHECK: "reduction"
func.func @main(%a: memref<1024xf64>, %c: memref<1024xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %step = %c0 to %n step %c1 : i64 {
    %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %rhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [1, 32]
        : memref<1024xf64> to memref<32x32xf64, strided<[1, 32]>>
    %out = memref.reinterpret_cast %c to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %totals = "ng.fill"(%out, %zero)
        : (memref<32x32xf64, strided<[32, 1]>>, f64) -> memref<32x32xf64, strided<[32, 1]>>
    linalg.generic {indexing_maps = [#left, #right, #product],
                    iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%lhs, %rhs : memref<32x32xf64, strided<[32, 1]>>, memref<32x32xf64, strided<[1, 32]>>)
        outs(%totals : memref<32x32xf64, strided<[32, 1]>>) {
    ^point(%left: f64, %right: f64, %total: f64):
      %term = arith.mulf %left, %right : f64
      %next = arith.addf %total, %term : f64
      linalg.yield %next : f64
    }
  }
  return
}

// ----- a check in the loop may guard the operand
// REFUSED-BY: _is_invariant
// CHECK: scf.for
// CHECK: ng.role = "pack"
// CHECK: "reduction"
func.func @main(%a: memref<1024xf64>, %c: memref<1024xf64>, %is_valid: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c10 = arith.constant 10 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %step = %c0 to %c10 step %c1 : i64 {
    "ng.check"(%is_valid) {failure = 1} : (i1) -> ()
    %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %rhs = memref.reinterpret_cast %a to offset: [0], sizes: [32, 32], strides: [1, 32]
        : memref<1024xf64> to memref<32x32xf64, strided<[1, 32]>>
    %out = memref.reinterpret_cast %c to offset: [0], sizes: [32, 32], strides: [32, 1]
        : memref<1024xf64> to memref<32x32xf64, strided<[32, 1]>>
    %totals = "ng.fill"(%out, %zero)
        : (memref<32x32xf64, strided<[32, 1]>>, f64) -> memref<32x32xf64, strided<[32, 1]>>
    linalg.generic {indexing_maps = [#left, #right, #product],
                    iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%lhs, %rhs : memref<32x32xf64, strided<[32, 1]>>, memref<32x32xf64, strided<[1, 32]>>)
        outs(%totals : memref<32x32xf64, strided<[32, 1]>>) {
    ^point(%left: f64, %right: f64, %total: f64):
      %term = arith.mulf %left, %right : f64
      %next = arith.addf %total, %term : f64
      linalg.yield %next : f64
    }
  }
  return
}
