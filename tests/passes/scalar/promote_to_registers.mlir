// RUN: promote_to_registers

// ----- the total is loaded before the loop and stored after it
// CHECK: %[[FIRST:.+]] = memref.load %arg1
// CHECK: %[[LAST:.+]] = scf.for {{.*}} iter_args(%{{.+}} = %[[FIRST]])
// CHECK-NOT: %arg1
// CHECK: scf.yield
// CHECK: memref.store %[[LAST]], %arg1
func.func @main(%x: memref<1000xf64>, %total: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %old = memref.load %total[%at0] : memref<1xf64>
    %new = arith.addf %old, %item : f64
    memref.store %new, %total[%at0] : memref<1xf64>
  }
  return
}

// ----- the caller would miss the writes before a failure
// REFUSED-BY: _may_be_written_late
func.func @main(%x: memref<1000xf64>, %total: memref<1xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_positive = arith.cmpf ogt, %item, %zero : f64
    "ng.check"(%is_positive) {failure = 1} : (i1) -> ()
    %old = memref.load %total[%at0] : memref<1xf64>
    %new = arith.addf %old, %item : f64
    memref.store %new, %total[%at0] : memref<1xf64>
  }
  return
}

// ----- the caller would miss the writes before Ctrl-C
// REFUSED-BY: _may_be_written_late
func.func @main(%x: memref<1000xf64>, %total: memref<1xf64>, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %old = memref.load %total[%at0] : memref<1xf64>
    %new = arith.addf %old, %item : f64
    memref.store %new, %total[%at0] : memref<1xf64>
  }
  return
}

// ----- the item is not known to exist
// REFUSED-BY: _may_be_written_late
func.func @main(%x: memref<1000xf64>, %total: memref<1xf64>, %k: index) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %old = memref.load %total[%k] : memref<1xf64>
    %new = arith.addf %old, %item : f64
    memref.store %new, %total[%k] : memref<1xf64>
  }
  return
}

// ----- the buffer changes from one iteration to the next
// REFUSED-BY: _may_be_written_late
func.func @main(%x: memref<1000xf64>, %even: memref<1xf64>, %odd: memref<1xf64>)
    attributes {ng.results = array<i64: 1, 2>} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  %last:2 = scf.for %i = %c0 to %c1000 step %c1 iter_args(%total = %even, %other = %odd)
      -> (memref<1xf64>, memref<1xf64>) : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    memref.store %item, %total[%at0] : memref<1xf64>
    scf.yield %other, %total : memref<1xf64>, memref<1xf64>
  }
  return
}

// ----- another load may be of the same item
// REFUSED-BY: not meets_any
func.func @main(%x: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %at0 = arith.constant 0 : index
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %old = memref.load %x[%at0] : memref<1000xf64>
    %new = arith.addf %old, %item : f64
    memref.store %new, %x[%at0] : memref<1000xf64>
  }
  return
}
