// RUN: privatise

// ----- each piece counts in a table of its own
// CHECK: memref.alloc
// CHECK: ng.role = "clear"
// CHECK: {ng.parallel}
// CHECK: ng.role = "merge"
func.func @main(%x: memref<1000000xi8>, %table: memref<256xi64>) {
  %one = arith.constant 1 : i64
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %count = arith.constant 1000000 : i64
  scf.for %i = %c0 to %count step %c1 : i64 {
    %place = arith.index_cast %i : i64 to index
    %byte = memref.load %x[%place] : memref<1000000xi8>
    %word = arith.extui %byte : i8 to i64
    %at = arith.index_cast %word : i64 to index
    %old = memref.load %table[%at] : memref<256xi64>
    %new = arith.addi %old, %one : i64
    memref.store %new, %table[%at] : memref<256xi64>
  }
  return
}

// ----- floats would round in another order
// REFUSED-BY: can_reorder
func.func @main(%x: memref<1000000xi8>, %table: memref<256xf64>) {
  %one = arith.constant 1.0 : f64
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %count = arith.constant 1000000 : i64
  scf.for %i = %c0 to %count step %c1 : i64 {
    %place = arith.index_cast %i : i64 to index
    %byte = memref.load %x[%place] : memref<1000000xi8>
    %word = arith.extui %byte : i8 to i64
    %at = arith.index_cast %word : i64 to index
    %old = memref.load %table[%at] : memref<256xf64>
    %new = arith.addf %old, %one : f64
    memref.store %new, %table[%at] : memref<256xf64>
  }
  return
}
