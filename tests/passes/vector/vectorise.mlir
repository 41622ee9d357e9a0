// RUN: vectorise

// ----- four iterations run at a time
// CHECK: scf.for {{.*}} to %c250_i64
// CHECK: vector.load %arg0
// CHECK: arith.mulf {{.*}} : vector<4xf64>
// CHECK: vector.store {{.*}}, %arg1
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
  } {ng.lanes = 4}
  return
}

// ----- a vector in which a check fails runs again, one by one
// CHECK: arith.cmpf olt, {{.*}} : vector<4xf64>
// CHECK: scf.if
// CHECK: scf.for
// CHECK: ng.check
// CHECK: } {ng.fallback}
func.func @main(%x: memref<1000xf64>, %y: memref<1000xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1000 = arith.constant 1000 : i64
  %one = arith.constant 1.0 : f64
  %two = arith.constant 2.0 : f64
  scf.for %i = %c0 to %c1000 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    %item = memref.load %x[%at_i] : memref<1000xf64>
    %is_small = arith.cmpf olt, %item, %one : f64
    "ng.check"(%is_small) {failure = 1} : (i1) -> ()
    %twice = arith.mulf %item, %two : f64
    memref.store %twice, %y[%at_i] : memref<1000xf64>
  } {ng.lanes = 4}
  return
}
