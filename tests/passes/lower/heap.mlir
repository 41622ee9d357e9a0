// RUN: arena heap

// ----- a loop that makes blocks collects, with what it carries as roots
// CHECK: scf.for %{{.+}} iter_args(%[[LAST:.+]] = %{{.+}})
// CHECK: memref.store %[[LAST]]
// CHECK: call @heap_collect
// CHECK: call @heap_resize
// CHECK: "ng.check"{{.+}}failure = -2
// CHECK: func.func @heap_close
func.func @main(%count: i64) {
  %pool = "ng.pool"() : () -> memref<?xi64>
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %end = scf.for %turn = %zero to %count step %one iter_args(%last = %zero) -> (i64) : i64 {
    %new = "ng.resize"(%pool, %zero, %count) {flags = 0} : (memref<?xi64>, i64, i64) -> i64
    scf.yield %new : i64
  }
  return
}

// ----- a loop that only grows a block needs no collector
// CHECK-NOT: heap_collect
// CHECK: call @heap_resize
// CHECK-NOT: heap_collect
func.func @main(%count: i64) {
  %pool = "ng.pool"() : () -> memref<?xi64>
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %end = scf.for %turn = %zero to %count step %one iter_args(%last = %zero) -> (i64) : i64 {
    %new = "ng.resize"(%pool, %last, %turn) {flags = 0} : (memref<?xi64>, i64, i64) -> i64
    scf.yield %new : i64
  }
  return
}
