#shift = affine_map<(d0)[s0] -> (d0 + s0 * 2 - 1)>
#inside = affine_set<(d0, d1)[s0] : (d0 - d1 >= 0, s0 - d0 - 1 >= 0, d1 mod 2 == 0)>
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64 : i64}
memref.global @later : memref<4xf32> = uninitialized
memref.global "private" @elsewhere : memref<4xf32>

func.func @affine(%A: memref<?x?xf64>, %n: index, %x: f64) -> (f64, f64) {
  %s = affine.for %i = 0 to %n step 2 iter_args(%t = %x) -> (f64) {
    %k = affine.apply #shift(%i)[%n]
    %low = affine.min affine_map<(d0)[s0] -> (d0, s0 - 3)>(%i)[%n]
    %high = affine.max affine_map<(d0) -> (d0 floordiv 3, -d0, (d0 + 1) ceildiv 4)>(%i)
    affine.for %j = max affine_map<(d0) -> (d0 - 2, 0)>(%i) to min affine_map<(d0)[s0] -> (d0 + 2, s0)>(%i)[%n] {
      %v = affine.load %A[%i + 1, symbol(%n) - %j * 2 + %i] : memref<?x?xf64>
      affine.if #inside(%i, %j)[%n] {
        affine.store %v, %A[%k, (%j + 3) mod 4] {note} : memref<?x?xf64>
      }
    } {tag = "inner"}
    %u = affine.if affine_set<(d0) : (d0 <= 5)>(%i) -> f64 {
      affine.yield %t : f64
    } else {
      affine.yield %x : f64
    }
    affine.yield %u : f64
  }
  affine.for %i = -3 to #shift(%n)[%n] {
  }
  %total = affine.parallel (%i, %j) = (0, max(1, symbol(%n) - 9)) to (symbol(%n), min(8, symbol(%n))) step (1, 2) reduce ("addf") -> f64 {
    %v = affine.load %A[%i, %j] : memref<?x?xf64>
    affine.yield %v : f64
  }
  affine.parallel (%i) = (0) to (4) {
    affine.store %x, %A[%i, 0] : memref<?x?xf64>
  }
  return %s, %total : f64, f64
}

func.func @scf(%a: memref<?xf64>, %n: index, %x: f64) -> f64 {
  %c1 = arith.constant 1 : index
  %r = scf.parallel (%i, %j) = (%c1, %c1) to (%n, %n) step (%c1, %c1) init (%x) -> f64 {
    %v = memref.load %a[%i] : memref<?xf64>
    scf.reduce(%v : f64) {
    ^bb0(%left: f64, %right: f64):
      %sum = arith.addf %left, %right : f64
      scf.reduce.return %sum : f64
    }
  }
  scf.parallel (%i) = (%c1) to (%n) step (%c1) {
    memref.store %x, %a[%i] : memref<?xf64>
  }
  scf.forall (%i, %j) in (%n, 4) {
    memref.store %x, %a[%i] : memref<?xf64>
  }
  scf.forall (%i) = (%c1) to (9) step (2) {
    memref.store %x, %a[%i] : memref<?xf64>
    scf.forall.in_parallel {
    }
  }
  %y = scf.execute_region -> f64 {
    cf.br ^next(%r : f64)
  ^next(%z: f64):
    scf.yield %z : f64
  }
  return %y : f64
}

func.func @memref(%m: memref<2x4xf32>, %d: memref<?xf32>, %bytes: memref<64xi8>, %shape: memref<1xindex>, %i: index, %x: f32) {
  %g = memref.get_global @table : memref<2xi32>
  %part = memref.subview %m[0, %i] [2, 2] [1, 1] : memref<2x4xf32> to memref<2x2xf32, strided<[4, 1], offset: ?>>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  %rows = memref.expand_shape %d [[0, 1]] output_shape [%i, 4] : memref<?xf32> into memref<?x4xf32>
  %again = memref.reinterpret_cast %m to offset: [0], sizes: [%i], strides: [2] : memref<2x4xf32> to memref<?xf32, strided<[2]>>
  %floats = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?xf32>
  %any = memref.reshape %m(%shape) : (memref<2x4xf32>, memref<1xindex>) -> memref<?xf32>
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<2x4xf32> to memref<4x2xf32, strided<[1, 4]>>
  %rank = memref.rank %m : memref<2x4xf32>
  %aligned = memref.assume_alignment %m, 16 : memref<2x4xf32>
  %far = memref.memory_space_cast %d : memref<?xf32> to memref<?xf32, 1>
  %old = memref.atomic_rmw addf %x, %d[%i] : (f32, memref<?xf32>) -> f32
  %new = memref.generic_atomic_rmw %d[%i] : memref<?xf32> {
  ^bb0(%now: f32):
    memref.atomic_yield %now : f32
  }
  %longer = memref.realloc %d(%i) : memref<?xf32> to memref<?xf32>
  %address = memref.extract_aligned_pointer_as_index %m : memref<2x4xf32> -> index
  %base, %offset, %size, %stride = memref.extract_strided_metadata %d : memref<?xf32> -> memref<f32>, index, index, index
  memref.prefetch %d[%i], read, locality<3>, data : memref<?xf32>
  %kept = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %x : f32
  }
  return
}
