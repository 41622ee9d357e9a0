// RUN: canonicalize

// ----- constants fold, and what is unused goes
// CHECK-NOT: arith.addi
// CHECK: %[[FIVE:.+]] = arith.constant 5 : i64
// CHECK-NOT: arith.muli
// CHECK: memref.store %[[FIVE]]
func.func @main(%out: memref<1xi64>) {
  %c2 = arith.constant 2 : i64
  %c3 = arith.constant 3 : i64
  %at0 = arith.constant 0 : index
  %five = arith.addi %c2, %c3 overflow<nsw> : i64
  %unused = arith.muli %five, %five overflow<nsw> : i64
  memref.store %five, %out[%at0] : memref<1xi64>
  return
}
