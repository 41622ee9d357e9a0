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

// ----- a function that only calls a kernel is inlined into its entry, which is not optimised
// CHECK-NOT: @main
// CHECK: func.func @ngjit_program({{.*}}"optnone"
// CHECK: call @kernel_0
func.func private @kernel_0(%x: memref<8xf64>) {
  return
}
func.func @main(%arena: memref<8xf64>) {
  func.call @kernel_0(%arena) {ng.cycles = 1000} : (memref<8xf64>) -> ()
  return
}

// ----- a loop of brief kernels is worth optimising
// CHECK: func.func private @main
// CHECK-NOT: optnone
// CHECK: scf.for
// CHECK: call @main
func.func private @kernel_0(%x: memref<8xf64>) {
  return
}
func.func @main(%n: i64, %arena: memref<8xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    func.call @kernel_0(%arena) {ng.cycles = 20} : (memref<8xf64>) -> ()
  }
  return
}
