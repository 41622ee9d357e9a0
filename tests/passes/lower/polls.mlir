// RUN: polls

// ----- a loop of any length polls between strips
// CHECK: scf.for
// CHECK: scf.if
// CHECK: ng.poll
// CHECK: scf.for
// CHECK-NOT: ng.poll
// CHECK: memref.store {{.*}}, %arg1
func.func @main(%n: i64, %out: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %n step %c1 : i64 {
    memref.store %i, %out[%at0] : memref<1xi64>
  }
  return
}
