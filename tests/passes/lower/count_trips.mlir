// RUN: count_trips

// ----- a counter that might wrap is computed from the number of the iteration
// CHECK: arith.divui
// CHECK: scf.for %[[N:.*]] = %c0
// CHECK-NEXT: %[[DISTANCE:.*]] = arith.muli %[[N]], %c4
// CHECK-NEXT: %[[I:.*]] = arith.addi %arg0, %[[DISTANCE]]
// CHECK-NEXT: arith.xori %{{.*}}, %[[I]]
func.func @main(%start: i64, %stop: i64) {
  %c4 = arith.constant 4 : i64
  %mixed = scf.for %i = %start to %stop step %c4 iter_args(%bits = %c4) -> (i64) : i64 {
    %next = arith.xori %bits, %i : i64
    scf.yield %next : i64
  }
  return
}

// ----- one whose stop is far from the end stays
// REFUSED-BY: may_wrap
// CHECK-NOT: arith.divui
// CHECK: scf.for %{{.*}} = %arg0 to %c100_i64 step %c4
func.func @main(%start: i64) {
  %c4 = arith.constant 4 : i64
  %c100 = arith.constant 100 : i64
  scf.for %i = %start to %c100 step %c4 : i64 {
  }
  return
}
