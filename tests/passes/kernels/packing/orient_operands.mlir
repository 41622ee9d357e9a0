// RUN: orient_operands
#left = affine_map<(i, j, k) -> (i, k)>
#right = affine_map<(i, j, k) -> (k, j)>
#product = affine_map<(i, j, k) -> (i, j)>

// ----- a transposed left operand is copied into rows
// CHECK: %[[COPY:.+]] = memref.alloc
// CHECK: linalg.generic {{.*}} ["parallel", "parallel"]}
// CHECK: memref.reinterpret_cast %[[COPY]] {{.*}} strides: [{{[0-9]+}}, 1]
// CHECK: linalg.generic {{.*}}"reduction"
func.func @main(%a: memref<65536xf64>, %b: memref<65536xf64>, %c: memref<65536xf64>) {
  %zero = arith.constant 0.0 : f64
  %lhs = memref.reinterpret_cast %a to offset: [0], sizes: [256, 256], strides: [1, 256]
      : memref<65536xf64> to memref<256x256xf64, strided<[1, 256]>>
  %rhs = memref.reinterpret_cast %b to offset: [0], sizes: [256, 256], strides: [256, 1]
      : memref<65536xf64> to memref<256x256xf64, strided<[256, 1]>>
  %out = memref.reinterpret_cast %c to offset: [0], sizes: [256, 256], strides: [256, 1]
      : memref<65536xf64> to memref<256x256xf64, strided<[256, 1]>>
  %totals = "ng.fill"(%out, %zero)
      : (memref<256x256xf64, strided<[256, 1]>>, f64) -> memref<256x256xf64, strided<[256, 1]>>
  linalg.generic {indexing_maps = [#left, #right, #product],
                  iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%lhs, %rhs
          : memref<256x256xf64, strided<[1, 256]>>, memref<256x256xf64, strided<[256, 1]>>)
      outs(%totals : memref<256x256xf64, strided<[256, 1]>>) {
  ^point(%left: f64, %right: f64, %total: f64):
    %term = arith.mulf %left, %right : f64
    %next = arith.addf %total, %term : f64
    linalg.yield %next : f64
  }
  return
}
