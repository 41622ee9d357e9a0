// RUN: keep

// ----- a temporary that is kept becomes a new block of the pool
// CHECK: %[[FRESH:.+]] = "ng.pool"
// CHECK: %[[POOL:.+]] = "ng.pool"
// CHECK-NOT: memref.alloc
// CHECK: %[[AT:.+]] = "ng.resize"(%[[FRESH]], %c0_i64, %c800_i64)
// CHECK: "ng.block"(%[[POOL]], %[[AT]])
// CHECK-NOT: ng.keep
func.func @main() {
  %pool = "ng.pool"() : () -> memref<?xi64>
  %row = memref.alloc() : memref<100xf64>
  %at = "ng.keep"(%pool, %row) : (memref<?xi64>, memref<100xf64>) -> i64
  return
}

// ----- a parameter that is kept is seen only through the pool
// CHECK: %[[BLOCK:.+]] = "ng.block"
// CHECK: memref.store %{{.+}}, %[[BLOCK]]
func.func @main(%row: memref<100xf64>) {
  %pool = "ng.pool"() : () -> memref<?xi64>
  %at0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  memref.store %one, %row[%at0] : memref<100xf64>
  %at = "ng.keep"(%pool, %row) : (memref<?xi64>, memref<100xf64>) -> i64
  return
}
