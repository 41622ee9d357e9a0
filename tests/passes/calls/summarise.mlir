// RUN: summarise

// ----- a call writes what its routine writes, also by way of its own calls
// CHECK: "ng.call"{{.*}}python = 0 : i64, writes = array<i64: 0, 1>
// CHECK: func.func private @f
func.func @main(%a: memref<8xi64>, %b: memref<8xi64>, %c: memref<8xi64>) {
  %0 = "ng.operand"(%a) : (memref<8xi64>) -> !ng.any
  %1 = "ng.operand"(%b) : (memref<8xi64>) -> !ng.any
  %2 = "ng.operand"(%c) : (memref<8xi64>) -> !ng.any
  "ng.call"(%0, %1, %2) {callee = @f, writes = array<i64: 0, 1, 2>, python = 1} : (!ng.any, !ng.any, !ng.any) -> ()
  return
}
func.func private @f(%a: memref<8xi64>, %b: memref<8xi64>, %c: memref<8xi64>) attributes {ng.routine = "f"} {
  %at = arith.constant 0 : index
  %item = memref.load %c[%at] : memref<8xi64>
  memref.store %item, %a[%at] : memref<8xi64>
  %0 = "ng.operand"(%b) : (memref<8xi64>) -> !ng.any
  %1 = "ng.operand"(%a) : (memref<8xi64>) -> !ng.any
  %2 = "ng.operand"(%c) : (memref<8xi64>) -> !ng.any
  "ng.call"(%0, %1, %2) {callee = @f, writes = array<i64: 0, 1, 2>, python = 1} : (!ng.any, !ng.any, !ng.any) -> ()
  return
}
