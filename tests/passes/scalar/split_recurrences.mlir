// RUN: split_recurrences

// ----- the terms are computed first, and then added in order
// CHECK: %[[TERMS:.+]] = memref.alloc
// CHECK: scf.for
// CHECK: %[[TERM:.+]] = math.exp
// CHECK: memref.store %[[TERM]], %[[TERMS]]
// CHECK: scf.for {{.*}} iter_args
// CHECK: memref.load %[[TERMS]]
// CHECK: arith.addf
func.func @main(%x: memref<1000xf64>, %out: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %term = math.exp %item : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  memref.store %sum, %out[%at0] : memref<1xf64>
  return
}

// ----- a term's failure would come before an earlier one of the sum
// REFUSED-BY: _fails_alike
func.func @main(%x: memref<1000xf64>, %out: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  %sum = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %term = math.exp %item : f64
    %next = arith.addf %total, %term : f64
    %has_room = arith.cmpf olt, %total, %two : f64
    "ng.check"(%has_room) {failure = 2} : (i1) -> ()
    scf.yield %next : f64
  }
  memref.store %sum, %out[%at0] : memref<1xf64>
  return
}

// ----- a term's failure would skip writes that the caller sees
// REFUSED-BY: _fails_alike
func.func @main(%x: memref<1000xf64>, %out: memref<1xf64>, %sums: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %sum = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %term = math.exp %item : f64
    %next = arith.addf %total, %term : f64
    memref.store %next, %sums[%at_i] : memref<1000xf64>
    scf.yield %next : f64
  }
  memref.store %sum, %out[%at0] : memref<1xf64>
  return
}

// ----- a term's division may rely on a check of the sum
// REFUSED-BY: _fails_alike
func.func @main(%x: memref<1000xf64>, %out: memref<1xf64>, %k: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %two = arith.constant 2.0 : f64
  %sum = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %has_room = arith.cmpf olt, %total, %two : f64
    "ng.check"(%has_room) {failure = 1} : (i1) -> ()
    %share = arith.divsi %i, %k : i64
    %term = math.exp %item : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  memref.store %sum, %out[%at0] : memref<1xf64>
  return
}

// ----- a term's load may rely on a check of the sum
// REFUSED-BY: _fails_alike
func.func @main(%x: memref<1000xf64>, %out: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %two = arith.constant 2.0 : f64
  %sum = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %zero) -> (f64) : i64 {
    %has_room = arith.cmpf olt, %total, %two : f64
    "ng.check"(%has_room) {failure = 1} : (i1) -> ()
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %term = math.exp %item : f64
    %next = arith.addf %total, %term : f64
    scf.yield %next : f64
  }
  memref.store %sum, %out[%at0] : memref<1xf64>
  return
}
