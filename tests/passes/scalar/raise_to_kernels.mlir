// RUN: raise_to_kernels

// ----- an independent loop becomes a generic
// CHECK-NOT: scf.for
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]
// CHECK: arith.mulf
// CHECK-NOT: scf.for
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %twice = arith.mulf %item, %two : f64
    memref.store %twice, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an iteration reads what the one before wrote
// REFUSED-BY: has_independent_accesses
func.func @main(%x: memref<1000xf64>) {
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c1 to %c1000 step %c1 : i64 {
    %before = arith.subi %i, %c1 overflow<nsw> : i64
    %at_before = arith.index_cast %before : i64 to index
    %item = memref.load %x[%at_before] : memref<1000xf64>
    %twice = arith.mulf %item, %two : f64
    %at_i = arith.index_cast %i : i64 to index
    memref.store %twice, %x[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a load follows a store to its item
// REFUSED-BY: _reads_come_first
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %two, %x[%at_i] : memref<1000xf64>
    %item = memref.load %x[%at_i] : memref<1000xf64>
    memref.store %item, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a nest becomes one generic
// CHECK-NOT: scf.for
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "parallel"]
// CHECK-NOT: scf.for
func.func @main(%table: memref<256xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c15 = arith.constant 15 : i64
  %c16 = arith.constant 16 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c16 step %c1 : i64 {
    %row = arith.muli %i, %c16 overflow<nsw> : i64
    scf.for %j = %c0 to %c15 step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %zero, %table[%at_here] : memref<256xf64>
    }
  }
  return
}
