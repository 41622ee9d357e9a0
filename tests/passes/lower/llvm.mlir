// RUN: llvm

// ----- loops become branches, and buffers become pointers
// CHECK: llvm.func @main(%arg0: !llvm.ptr)
// CHECK: llvm.cond_br
// CHECK: llvm.store
// CHECK: llvm.br
// CHECK: llvm.return
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %zero, %x[%at_i] : memref<1000xf64>
  }
  return
}
