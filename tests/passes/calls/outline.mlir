// RUN: outline

// ----- a routine takes what it captures as parameters, and passes them on
// CHECK: func.func @main
// CHECK-NOT: scf.while
// CHECK: "ng.call"(%{{.+}}, %{{.+}}) {callee = @f
// CHECK: func.func private @f(%{{.+}}: i64, %[[ROW:.+]]: memref<8xi64>) -> i64
// CHECK: memref.load %[[ROW]]
// CHECK: "ng.operand"(%[[ROW]])
// CHECK: "ng.call"(%{{.+}}, %{{.+}}) {callee = @f
func.func @main(%row: memref<8xi64>, %n: i64) {
  %result = scf.while (%m = %n) : (i64) -> i64 {
    %at = arith.index_cast %m : i64 to index
    %next = memref.load %row[%at] : memref<8xi64>
    %word = "ng.operand"(%next) : (i64) -> !ng.any
    %found = "ng.call"(%word) {callee = @f, writes = array<i64>, python = 1} : (!ng.any) -> i64
    %false = arith.constant false
    scf.condition(%false) %found : i64
  } do {
  ^bb0(%unused: i64):
    scf.yield %n : i64
  } attributes {ng.routine = "f"}
  return
}
