// RUN: arena

// ----- buffers that are never live together share their bytes
// CHECK: @main(%[[ARENA:.+]]: memref<832xi8>)
// CHECK-NOT: memref.alloc
// CHECK-COUNT-2: memref.view %[[ARENA]][%c0
func.func @main() {
  %at0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %first = memref.alloc() : memref<100xf64>
  %second = memref.alloc() : memref<100xf64>
  memref.store %one, %first[%at0] : memref<100xf64>
  memref.store %two, %second[%at0] : memref<100xf64>
  return
}

// ----- buffers that are live together lie apart
// CHECK: @main(%[[ARENA:.+]]: memref<1664xi8>)
// CHECK-DAG: memref.view %[[ARENA]][%c0
// CHECK-DAG: memref.view %[[ARENA]][%c832
func.func @main() {
  %at0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %first = memref.alloc() : memref<100xf64>
  %second = memref.alloc() : memref<100xf64>
  memref.store %one, %first[%at0] : memref<100xf64>
  memref.store %two, %second[%at0] : memref<100xf64>
  %item = memref.load %first[%at0] : memref<100xf64>
  return
}
