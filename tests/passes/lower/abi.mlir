// RUN: abi

// ----- a failed check ends the function with its status
// CHECK: func.func private @main({{.*}}) -> i32
// CHECK: scf.if
// CHECK: "ng.fail"(%c1_i32
// CHECK: return %c0_i32
// CHECK: func.func @{{.+}}(%{{.+}}: !llvm.ptr
// CHECK: call @main
func.func @main(%n: i64, %arena: memref<0xi8>) {
  %c0 = arith.constant 0 : i64
  %is_positive = arith.cmpi sgt, %n, %c0 : i64
  "ng.check"(%is_positive) {failure = 1} : (i1) -> ()
  return
}
