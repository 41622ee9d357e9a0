// RUN: scf

// ----- an affine loop becomes an scf one, without its invariants
// CHECK: arith.mulf
// CHECK: scf.for
// CHECK-NEXT: memref.store
func.func @main(%x: memref<1000xf64>, %a: f64) {
  affine.for %i = 0 to 1000 {
    %square = arith.mulf %a, %a : f64
    affine.store %square, %x[%i] : memref<1000xf64>
  }
  return
}

// ----- a remainder stays behind the check of its divisor
// CHECK-NOT: arith.{{rem|div}}si
// CHECK: ng.check
// CHECK: arith.divsi
func.func @main(%out: memref<1000xi64>, %a: i64, %b: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %is_nonzero = arith.cmpi ne, %b, %c0 : i64
    "ng.check"(%is_nonzero) {failure = 1} : (i1) -> ()
    %rest = arith.remsi %a, %b : i64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %rest, %out[%at_i] : memref<1000xi64>
  }
  return
}
