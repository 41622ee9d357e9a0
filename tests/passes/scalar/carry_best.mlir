// RUN: carry_best

// ----- the best item is carried beside its position
// CHECK: memref.load %arg0
// CHECK: scf.for {{.*}} -> (i64, f64)
// CHECK: %[[ITEM:.+]] = memref.load %arg0
// CHECK-NOT: memref.load
// CHECK: arith.select %{{.+}}, %[[ITEM]], %{{.+}} : f64
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %found = scf.for %i = %c0 to %c1000 step %c1 iter_args(%position = %c0) -> (i64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %x[%at_position] : memref<1000xf64>
    %wins = arith.cmpf ogt, %item, %best : f64
    %next = arith.select %wins, %i, %position : i64
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}

// ----- the items are of different arrays
// REFUSED-BY: _are_twins
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %found = scf.for %i = %c0 to %c1000 step %c1 iter_args(%position = %c0) -> (i64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %y[%at_position] : memref<1000xf64>
    %wins = arith.cmpf ogt, %item, %best : f64
    %next = arith.select %wins, %i, %position : i64
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}

// ----- only one of the items is negated
// REFUSED-BY: _are_twins
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %found = scf.for %i = %c0 to %c1000 step %c1 iter_args(%position = %c0) -> (i64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %x[%at_position] : memref<1000xf64>
    %negated = arith.negf %item : f64
    %wins = arith.cmpf ogt, %negated, %best : f64
    %next = arith.select %wins, %i, %position : i64
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}

// ----- the new item is not the one at the counter
// REFUSED-BY: _are_twins
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %at0 = arith.constant 0 : index
  %found = scf.for %i = %c0 to %c999 step %c1 iter_args(%position = %c0) -> (i64) : i64 {
    %after = arith.addi %i, %c1 overflow<nsw> : i64
    %at_after = arith.index_cast %after : i64 to index
    %item = memref.load %x[%at_after] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %x[%at_position] : memref<1000xf64>
    %wins = arith.cmpf ogt, %item, %best : f64
    %next = arith.select %wins, %i, %position : i64
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}

// ----- the loop writes the array
// REFUSED-BY: _are_twins
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %found = scf.for %i = %c0 to %c1000 step %c1 iter_args(%position = %c0) -> (i64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %x[%at_position] : memref<1000xf64>
    %wins = arith.cmpf ogt, %item, %best : f64
    %next = arith.select %wins, %i, %position : i64
    memref.store %zero, %x[%at_i] : memref<1000xf64>
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}

// ----- the first position may be out of range
// REFUSED-BY: _are_twins
func.func @main(%x: memref<1000xf64>, %out: memref<1xi64>, %start: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %found = scf.for %i = %c0 to %c1000 step %c1 iter_args(%position = %start) -> (i64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %at_position = arith.index_cast %position : i64 to index
    %best = memref.load %x[%at_position] : memref<1000xf64>
    %wins = arith.cmpf ogt, %item, %best : f64
    %next = arith.select %wins, %i, %position : i64
    scf.yield %next : i64
  }
  memref.store %found, %out[%at0] : memref<1xi64>
  return
}
