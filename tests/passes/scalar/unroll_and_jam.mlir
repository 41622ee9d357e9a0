// RUN: unroll_and_jam

// ----- four rows of a table advance together
// CHECK: scf.for {{.*}} to %c16_i64
// CHECK: scf.for
// CHECK-COUNT-4: memref.store
// CHECK-NOT: scf.for
func.func @main(%table: memref<4160xf64>) {
  %c1 = arith.constant 1 : i64
  %c63 = arith.constant 63 : i64
  %c64 = arith.constant 64 : i64
  %c65 = arith.constant 65 : i64
  scf.for %i = %c1 to %c65 step %c1 : i64 {
    %row = arith.muli %i, %c64 overflow<nsw> : i64
    scf.for %j = %c1 to %c63 step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %above = arith.subi %here, %c64 overflow<nsw> : i64
      %before = arith.subi %here, %c1 overflow<nsw> : i64
      %at_above = arith.index_cast %above : i64 to index
      %up = memref.load %table[%at_above] : memref<4160xf64>
      %at_before = arith.index_cast %before : i64 to index
      %left = memref.load %table[%at_before] : memref<4160xf64>
      %sum = arith.addf %up, %left : f64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %sum, %table[%at_here] : memref<4160xf64>
    }
  }
  return
}

// ----- an item needs the one above and to the right
// REFUSED-BY: can_unroll_and_jam
func.func @main(%table: memref<4160xf64>) {
  %c1 = arith.constant 1 : i64
  %c63 = arith.constant 63 : i64
  %c64 = arith.constant 64 : i64
  %c65 = arith.constant 65 : i64
  scf.for %i = %c1 to %c65 step %c1 : i64 {
    %row = arith.muli %i, %c64 overflow<nsw> : i64
    scf.for %j = %c1 to %c63 step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %above = arith.subi %here, %c63 overflow<nsw> : i64
      %before = arith.subi %here, %c1 overflow<nsw> : i64
      %at_above = arith.index_cast %above : i64 to index
      %up = memref.load %table[%at_above] : memref<4160xf64>
      %at_before = arith.index_cast %before : i64 to index
      %left = memref.load %table[%at_before] : memref<4160xf64>
      %sum = arith.addf %up, %left : f64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %sum, %table[%at_here] : memref<4160xf64>
    }
  }
  return
}

// ----- the rows differ in length
// REFUSED-BY: can_unroll_and_jam
func.func @main(%table: memref<4160xf64>) {
  %c1 = arith.constant 1 : i64
  %c62 = arith.constant 62 : i64
  %c64 = arith.constant 64 : i64
  scf.for %i = %c1 to %c62 step %c1 : i64 {
    %row = arith.muli %i, %c64 overflow<nsw> : i64
    scf.for %j = %c1 to %i step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %above = arith.subi %here, %c64 overflow<nsw> : i64
      %before = arith.subi %here, %c1 overflow<nsw> : i64
      %at_above = arith.index_cast %above : i64 to index
      %up = memref.load %table[%at_above] : memref<4160xf64>
      %at_before = arith.index_cast %before : i64 to index
      %left = memref.load %table[%at_before] : memref<4160xf64>
      %sum = arith.addf %up, %left : f64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %sum, %table[%at_here] : memref<4160xf64>
    }
  }
  return
}

// ----- a row starts by reading an item that no row writes
// CHECK: scf.for {{.*}} to %c16_i64
// CHECK: scf.for
// CHECK-COUNT-4: memref.store
// CHECK-NOT: scf.for
func.func @main(%table: memref<4160xf64>) {
  %c1 = arith.constant 1 : i64
  %c63 = arith.constant 63 : i64
  %c64 = arith.constant 64 : i64
  %c65 = arith.constant 65 : i64
  scf.for %i = %c1 to %c65 step %c1 : i64 {
    %row = arith.muli %i, %c64 overflow<nsw> : i64
    %at_row = arith.index_cast %row : i64 to index
    %factor = memref.load %table[%at_row] : memref<4160xf64>
    scf.for %j = %c1 to %c63 step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %above = arith.subi %here, %c64 overflow<nsw> : i64
      %before = arith.subi %here, %c1 overflow<nsw> : i64
      %at_above = arith.index_cast %above : i64 to index
      %up = memref.load %table[%at_above] : memref<4160xf64>
      %at_before = arith.index_cast %before : i64 to index
      %left = memref.load %table[%at_before] : memref<4160xf64>
      %sum = arith.addf %up, %left : f64
      %scaled = arith.mulf %sum, %factor : f64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %scaled, %table[%at_here] : memref<4160xf64>
    }
  }
  return
}

// ----- a row starts by reading the end of the row above
// REFUSED-BY: can_unroll_and_jam
func.func @main(%table: memref<4160xf64>) {
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c63 = arith.constant 63 : i64
  %c64 = arith.constant 64 : i64
  %c65 = arith.constant 65 : i64
  scf.for %i = %c1 to %c65 step %c1 : i64 {
    %row = arith.muli %i, %c64 overflow<nsw> : i64
    %end_above = arith.subi %row, %c2 overflow<nsw> : i64
    %at_end_above = arith.index_cast %end_above : i64 to index
    %factor = memref.load %table[%at_end_above] : memref<4160xf64>
    scf.for %j = %c1 to %c63 step %c1 : i64 {
      %here = arith.addi %row, %j overflow<nsw> : i64
      %above = arith.subi %here, %c64 overflow<nsw> : i64
      %before = arith.subi %here, %c1 overflow<nsw> : i64
      %at_above = arith.index_cast %above : i64 to index
      %up = memref.load %table[%at_above] : memref<4160xf64>
      %at_before = arith.index_cast %before : i64 to index
      %left = memref.load %table[%at_before] : memref<4160xf64>
      %sum = arith.addf %up, %left : f64
      %scaled = arith.mulf %sum, %factor : f64
      %at_here = arith.index_cast %here : i64 to index
      memref.store %scaled, %table[%at_here] : memref<4160xf64>
    }
  }
  return
}
