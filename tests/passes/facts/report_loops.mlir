// RUN: tile report_loops
// `tile` numbers the kernels as `explain` lists them.
#each = affine_map<(i) -> (i)>

// ----- a vector loop takes its place before a later kernel
// CHECK: ng.lanes
// CHECK: linalg.generic {{.*}} {ng.kernel = 1 :
func.func @main(%x: memref<64xf64>, %y: memref<64xf64>) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %one = arith.constant 1.0 : f64
  scf.for %i = %c0 to %c64 step %c1 : i64 {
    %at_i = arith.index_cast %i : i64 to index
    memref.store %one, %x[%at_i] : memref<64xf64>
  } {ng.lanes = 4}
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<64xf64>) outs(%y : memref<64xf64>) {
  ^point(%item: f64, %unused: f64):
    %root = math.sqrt %item : f64
    linalg.yield %root : f64
  }
  return
}
