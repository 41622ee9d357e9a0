// RUN: remove_checks

// ----- the bounds of the loop imply the check
// CHECK: scf.for
// CHECK-NOT: ng.index
// CHECK: memref.store
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %checked = "ng.index"(%i, %c1000) {failure = 1} : (i64, i64) -> i64
    %at_checked = arith.index_cast %checked : i64 to index
    memref.store %zero, %x[%at_checked] : memref<1000xf64>
  }
  return
}

// ----- the last iteration is out of range
// REFUSED-BY: cannot_fail
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %c1001 = arith.constant 1001 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1001 step %c1 : i64 {
    %checked = "ng.index"(%i, %c1000) {failure = 1} : (i64, i64) -> i64
    %at_checked = arith.index_cast %checked : i64 to index
    memref.store %zero, %x[%at_checked] : memref<1000xf64>
  }
  return
}

// ----- a sum that cannot overflow is a plain one
// CHECK-NOT: ng.addi_checked
// CHECK: arith.addi {{.*}} overflow<nsw>
func.func @main(%counts: memref<1000xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c7 = arith.constant 7 : i64
  %c1000 = arith.constant 1000 : i64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %sum = "ng.addi_checked"(%i, %c7) {failure = 1} : (i64, i64) -> i64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %sum, %counts[%at_i] : memref<1000xi64>
  }
  return
}

// ----- a sum with any integer can overflow
// REFUSED-BY: cannot_fail
func.func @main(%counts: memref<1000xi64>, %k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %sum = "ng.addi_checked"(%i, %k) {failure = 1} : (i64, i64) -> i64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %sum, %counts[%at_i] : memref<1000xi64>
  }
  return
}
