// RUN: if_convert

// ----- a cheap branch becomes a select
// CHECK-NOT: scf.if
// CHECK: %[[VALUE:.+]] = arith.mulf
// CHECK: arith.select %{{.+}}, %[[VALUE]],
// CHECK-NOT: scf.if
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> f64 {
      %value = arith.mulf %item, %two : f64
      scf.yield %value : f64
    } else {
      scf.yield %zero : f64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the side costs more than a mispredicted branch
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> f64 {
      %power = math.exp %item : f64
      %wave = math.sin %power : f64
      %value = math.exp %wave : f64
      scf.yield %value : f64
    } else {
      scf.yield %zero : f64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a load that is sure to be in range may always run
// CHECK-NOT: scf.if
// CHECK: arith.select
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> f64 {
      %value = memref.load %x[%at0] : memref<1000xf64>
      scf.yield %value : f64
    } else {
      scf.yield %zero : f64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the branch may guard a load that is out of range
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>, %k: index) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> f64 {
      %value = memref.load %x[%k] : memref<1000xf64>
      scf.yield %value : f64
    } else {
      scf.yield %zero : f64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xf64>
  }
  return
}

// ----- the branch may guard a division by zero
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xi64>, %k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> i64 {
      %value = arith.divsi %i, %k : i64
      scf.yield %value : i64
    } else {
      scf.yield %c0 : i64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xi64>
  }
  return
}

// ----- the branch may guard a sum that must not overflow
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xi64>, %k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> i64 {
      %value = arith.addi %i, %k overflow<nsw> : i64
      scf.yield %value : i64
    } else {
      scf.yield %c0 : i64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xi64>
  }
  return
}

// ----- the side may fail
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xi64>, %k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c10 = arith.constant 10 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> i64 {
      %value = "ng.index"(%k, %c10) {failure = 1} : (i64, i64) -> i64
      scf.yield %value : i64
    } else {
      scf.yield %c0 : i64
    }
    memref.store %chosen, %y[%at_i] : memref<1000xi64>
  }
  return
}

// ----- the branch chooses a buffer
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    %chosen = scf.if %is_positive -> memref<1000xf64> {
      scf.yield %x : memref<1000xf64>
    } else {
      scf.yield %y : memref<1000xf64>
    }
    memref.store %zero, %chosen[%at_i] : memref<1000xf64>
  }
  return
}

// ----- a store to a new array writes back the old item
// CHECK-NOT: scf.if
// CHECK: %[[OLD:.+]] = memref.load %arg1
// CHECK: %[[KEPT:.+]] = arith.select %{{.+}}, %{{.+}}, %[[OLD]]
// CHECK: memref.store %[[KEPT]], %arg1
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>)
    attributes {ng.results = array<i64: 1>} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    scf.if %is_positive {
      memref.store %item, %y[%at_i] : memref<1000xf64>
    }
  }
  return
}

// ----- a store to the caller's array could be seen
// REFUSED-BY: can_run_both_sides
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    scf.if %is_positive {
      memref.store %item, %y[%at_i] : memref<1000xf64>
    }
  }
  return
}

// ----- both sides store to one item
// CHECK-NOT: scf.if
// CHECK: %[[CHOSEN:.+]] = arith.select
// CHECK: memref.store %[[CHOSEN]], %arg1
// CHECK-NOT: memref.store
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    scf.if %is_positive {
      memref.store %item, %y[%at_i] : memref<1000xf64>
    } else {
      memref.store %zero, %y[%at_i] : memref<1000xf64>
    }
  }
  return
}
