// RUN: version_loops

// ----- one test before the loop stands for every check
// CHECK: arith.cmpi
// CHECK: scf.if
// CHECK: scf.for
// CHECK-NOT: ng.index
// CHECK: } else {
// CHECK: scf.for
// CHECK: ng.index
// CHECK: {ng.fallback}
func.func @main(%x: memref<1000xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %checked = "ng.index"(%i, %c1000) {failure = 1} : (i64, i64) -> i64
    %at_checked = arith.index_cast %checked : i64 to index
    memref.store %zero, %x[%at_checked] : memref<1000xf64>
  }
  return
}
