// RUN: choose_lanes

// ----- an independent loop gets lanes
// CHECK: scf.for
// CHECK: } {ng.lanes = {{[0-9]+}} : i64}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an iteration writes what the next one reads
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %next = arith.addi %i, %c1 overflow<nsw> : i64
    %power = math.exp %item : f64
    %at_next = arith.index_cast %next : i64 to index
    memref.store %power, %x[%at_next] : memref<1000xf64>
  }
  return
}

// ----- the loop carries a value
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %c999 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    %next = arith.addf %total, %power : f64
    scf.yield %next : f64
  }
  return
}

// ----- the iterations cannot be counted without overflow
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %first: i64) {
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %first to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an allocation has no vector form
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %scratch = memref.alloc() : memref<4xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a choice of buffer has no vector form
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %z: memref<1000xf64>, %flag: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %chosen = scf.if %flag -> memref<1000xf64> {
      scf.yield %x : memref<1000xf64>
    } else {
      scf.yield %z : memref<1000xf64>
    }
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %chosen[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an inner loop is as long in every lane
// CHECK: scf.for
// CHECK: } {ng.lanes = {{[0-9]+}} : i64}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c100 = arith.constant 100 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %last = scf.for %k = %c0 to %c100 step %c1 iter_args(%value = %item) -> (f64) : i64 {
      %next = math.exp %value : f64
      scf.yield %next : f64
    }
    memref.store %last, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an inner loop differs in length between the lanes
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %last = scf.for %k = %c0 to %i step %c1 iter_args(%value = %item) -> (f64) : i64 {
      %next = math.exp %value : f64
      scf.yield %next : f64
    }
    memref.store %last, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- all the lanes would store to one item
// REFUSED-BY: can_vectorise
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %last: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c998 = arith.constant 998 : i64
  %c999 = arith.constant 999 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
    %is_last = arith.cmpi sge, %i, %c998 : i64
    scf.if %is_last {
      memref.store %power, %last[%at0] : memref<1xf64>
    }
  }
  return
}

// ----- the check comes before the store
// CHECK: scf.for
// CHECK: } {ng.lanes = {{[0-9]+}} : i64}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the check comes after a store that nothing reads
// CHECK: scf.for
// CHECK: } {ng.lanes = {{[0-9]+}} : i64}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>)
    attributes {ng.results = array<i64: 1>} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
  }
  return
}

// ----- the check comes after a store to the caller's array
// REFUSED-BY: can_start_again
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %y[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
  }
  return
}

// ----- the check comes after a store that the loop reads
// REFUSED-BY: can_start_again
func.func @main(%x: memref<1000xf64>) attributes {ng.results = array<i64: 0>} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %power = math.exp %item : f64
    memref.store %power, %x[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
  }
  return
}

// ----- the check is in a short inner loop
// CHECK: scf.for
// CHECK: } {ng.lanes = {{[0-9]+}} : i64}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c100 = arith.constant 100 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %last = scf.for %k = %c0 to %c100 step %c1 iter_args(%value = %item) -> (f64) : i64 {
      %is_small = arith.cmpf olt, %value, %one : f64
      "ng.check"(%is_small) {failure = 1} : (i1) -> ()
      %next = math.exp %value : f64
      scf.yield %next : f64
    }
    memref.store %last, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an inner loop repeats the check after the store
// REFUSED-BY: can_start_again
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c100 = arith.constant 100 : i64
  %c999 = arith.constant 999 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %last = scf.for %k = %c0 to %c100 step %c1 iter_args(%value = %item) -> (f64) : i64 {
      %is_small = arith.cmpf olt, %value, %one : f64
      "ng.check"(%is_small) {failure = 1} : (i1) -> ()
      memref.store %value, %y[%at_i] : memref<1000xf64>
      %next = math.exp %value : f64
      scf.yield %next : f64
    }
    memref.store %last, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- an inner loop would run on for long after a failure
// REFUSED-BY: can_start_again
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c999 = arith.constant 999 : i64
  %c1000000000 = arith.constant 1000000000 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c999 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %last = scf.for %k = %c0 to %c1000000000 step %c1 iter_args(%value = %item) -> (f64) : i64 {
      %is_small = arith.cmpf olt, %value, %one : f64
      "ng.check"(%is_small) {failure = 1} : (i1) -> ()
      %next = math.exp %value : f64
      scf.yield %next : f64
    }
    memref.store %last, %y[%at_i] : memref<1000xf64>
  }
  return
}
