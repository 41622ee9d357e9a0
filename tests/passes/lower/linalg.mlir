// RUN: linalg

// ----- a product is a fill and a reduction
// CHECK-NOT: ng.dot
// CHECK: %[[TOTAL:.+]] = "ng.fill"
// CHECK: linalg.generic {{.*}} ["parallel", "reduction"]{{.*}} outs(%[[TOTAL]] :
// CHECK: arith.mulf
// CHECK: arith.addf
// CHECK-NOT: ng.dot
func.func @main(%a: memref<12xf64>, %b: memref<4xf64>, %c: memref<3xf64>) {
  %matrix = memref.reinterpret_cast %a to offset: [0], sizes: [3, 4], strides: [4, 1]
      : memref<12xf64> to memref<3x4xf64, strided<[4, 1]>>
  "ng.dot"(%matrix, %b, %c)
      {batch = 0, lhs_axes = array<i64: 1>, rhs_axes = array<i64: 0>, logical = 0}
      : (memref<3x4xf64, strided<[4, 1]>>, memref<4xf64>, memref<3xf64>) -> ()
  return
}
