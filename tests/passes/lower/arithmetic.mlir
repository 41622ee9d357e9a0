// RUN: arithmetic

// ----- a checked sum is a check and a plain sum
// CHECK: %[[FITS:.+]] = arith.cmpi
// CHECK: "ng.check"(%[[FITS]]) {failure = 1
// CHECK: %[[SUM:.+]] = arith.addi %arg0, {{.*}} overflow<nsw>
// CHECK: memref.store %[[SUM]]
func.func @main(%n: i64, %out: memref<1xi64>) {
  %c1 = arith.constant 1 : i64
  %at0 = arith.constant 0 : index
  %sum = "ng.addi_checked"(%n, %c1) {failure = 1} : (i64, i64) -> i64
  memref.store %sum, %out[%at0] : memref<1xi64>
  return
}

// ----- Python's remainder is the machine's, corrected if negative
// CHECK: %[[REST:.+]] = arith.remsi %arg0
// CHECK: %[[CORRECTED:.+]] = arith.select %{{.+}}, %{{.+}}, %[[REST]]
// CHECK: memref.store %[[CORRECTED]]
func.func @main(%n: i64, %out: memref<1xi64>) {
  %c7 = arith.constant 7 : i64
  %at0 = arith.constant 0 : index
  %rest = "ng.floormod"(%n, %c7) : (i64, i64) -> i64
  memref.store %rest, %out[%at0] : memref<1xi64>
  return
}
