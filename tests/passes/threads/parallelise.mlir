// RUN: parallelise

// ----- a long independent loop gets threads
// CHECK: scf.for
// CHECK: } {ng.parallel}
func.func @main(%x: memref<100000xf64>, %y: memref<100000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<100000xf64>
  }
  return
}

// ----- an iteration writes what the next one reads
// REFUSED-BY: is_independent
func.func @main(%x: memref<100000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %next = arith.addi %i, %c1 overflow<nsw> : i64
    %power = math.exp %item : f64
    %at_next = arith.index_cast %next : i64 to index
    memref.store %power, %x[%at_next] : memref<100000xf64>
  }
  return
}

// ----- every iteration writes one item
// REFUSED-BY: is_independent
func.func @main(%x: memref<100000xf64>, %y: memref<100000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at0] : memref<100000xf64>
  }
  return
}

// ----- iterations may write one item, depending on data
// REFUSED-BY: is_independent
func.func @main(%x: memref<100000xf64>, %y: memref<100000xf64>, %places: memref<100000xi64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %place = memref.load %places[%at_i] : memref<100000xi64>
    %power = math.exp %item : f64
    %at_place = arith.index_cast %place : i64 to index
    memref.store %power, %y[%at_place] : memref<100000xf64>
  }
  return
}

// ----- the loop carries a value
// REFUSED-BY: is_independent
func.func @main(%x: memref<100000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %c99999 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %power = math.exp %item : f64
    %next = arith.addf %total, %power : f64
    scf.yield %next : f64
  }
  return
}

// ----- the loop calls Python
// REFUSED-BY: is_independent
func.func @main() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    "ng.host_call"() {callee = 0, writes = 0} : () -> ()
  }
  return
}

// ----- a loop that may fail writes a new array
// CHECK: ng.check
// CHECK: } {ng.parallel}
func.func @main(%x: memref<100000xf64>, %y: memref<100000xf64>)
    attributes {ng.results = array<i64: 1>} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<100000xf64>
  }
  return
}

// ----- a loop that may fail writes the caller's array
// REFUSED-BY: can_parallelise
func.func @main(%x: memref<100000xf64>, %y: memref<100000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c99999 = arith.constant 99999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c99999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<100000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<100000xf64>
  }
  return
}
