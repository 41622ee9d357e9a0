// RUN: math

// ----- each function is expanded once for each type
// CHECK-DAG: func.func private @exp_1xf64
// CHECK-DAG: %[[ONCE:.+]] = call @exp_1xf64(%arg0)
// CHECK-DAG: call @exp_1xf64(%[[ONCE]])
// CHECK-NOT: math.exp
func.func @main(%x: f64, %out: memref<1xf64>) {
  %at0 = arith.constant 0 : index
  %once = math.exp %x : f64
  %twice = math.exp %once : f64
  memref.store %twice, %out[%at0] : memref<1xf64>
  return
}
