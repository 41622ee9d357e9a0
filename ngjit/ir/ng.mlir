// The ng dialect. IRDL checks kinds and attributes here, and passes/lower/array_operations checks
// shapes. The attributes that we put on other dialects' operations are in attributes.py.
// Array operations take views, and write their results into the views named `out`.
irdl.dialect @ng {
  // IRDL wants a variadic list to have one type, so mixed lists hold wrapped operands.
  irdl.type @any
  irdl.operation @operand {
    %value = irdl.any
    %any = irdl.base @ng::@any
    irdl.operands(value: %value)
    irdl.results(wrapped: %any)
  }

  // out[batch, lhs's free axes, rhs's free axes] = sum of lhs * rhs over the paired axes.
  // The first `batch` axes of all three are shared. `logical` makes it an or of ands.
  irdl.operation @dot {
    %lhs = irdl.base "!builtin.memref"
    %rhs = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    %batch = irdl.base "#builtin.integer"
    %lhs_axes = irdl.any
    %rhs_axes = irdl.any
    %logical = irdl.base "#builtin.integer"
    irdl.operands(lhs: %lhs, rhs: %rhs, out: %out)
    irdl.attributes {
      "batch" = %batch, "lhs_axes" = %lhs_axes, "rhs_axes" = %rhs_axes, "logical" = %logical
    }
  }

  // The C-order position, within the trailing axes that `out` lacks, of the first extreme or NaN.
  irdl.operation @argmax {
    %input = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    %unsigned = irdl.base "#builtin.integer"
    irdl.operands(input: %input, out: %out)
    irdl.attributes {"unsigned" = %unsigned}
  }
  irdl.operation @argmin {
    %input = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    %unsigned = irdl.base "#builtin.integer"
    irdl.operands(input: %input, out: %out)
    irdl.attributes {"unsigned" = %unsigned}
  }

  // out = maximum(input, 0), for floats and signed integers.
  irdl.operation @relu {
    %input = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    irdl.operands(input: %input, out: %out)
  }

  irdl.operation @concatenate {
    %out = irdl.base "!builtin.memref"
    %any = irdl.base @ng::@any
    %axis = irdl.base "#builtin.integer"
    irdl.operands(out: %out, pieces: variadic %any)
    irdl.attributes {"axis" = %axis}
  }

  // out[a, i, b] = input[a, indices[0][i], indices[1][i], ..., b]: one i64 array for each axis
  // from `axis` on, all of one shape, and all in range. The tracer wraps and checks them first.
  irdl.operation @gather {
    %input = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    %any = irdl.base @ng::@any
    %axis = irdl.base "#builtin.integer"
    irdl.operands(input: %input, out: %out, indices: variadic %any)
    irdl.attributes {"axis" = %axis}
  }

  // Cross-correlation of (batch, channels, ...) with (out, in, ...). `padding` alternates
  // below and above.
  irdl.operation @conv {
    %input = irdl.base "!builtin.memref"
    %weights = irdl.base "!builtin.memref"
    %out = irdl.base "!builtin.memref"
    %strides = irdl.any
    %padding = irdl.any
    %dilation = irdl.any
    %groups = irdl.base "#builtin.integer"
    %logical = irdl.base "#builtin.integer"
    irdl.operands(input: %input, weights: %weights, out: %out)
    irdl.attributes {
      "strides" = %strides, "padding" = %padding, "dilation" = %dilation, "groups" = %groups,
      "logical" = %logical
    }
  }

  // The next three name a user's scalar function, `body`. Its last arguments, and their last
  // operands, are the values that it captures.

  // Operands: `outputs` outs, `inputs` arrays of their shape, captures.
  irdl.operation @map {
    %any = irdl.base @ng::@any
    %body = irdl.base "#builtin.symbol_ref"
    %outputs = irdl.base "#builtin.integer"
    %inputs = irdl.base "#builtin.integer"
    irdl.operands(operands: variadic %any)
    irdl.attributes {"body" = %body, "outputs" = %outputs, "inputs" = %inputs}
  }

  // Operands: `outputs` each of outs, inputs and scalar inits, then captures. It folds, in C
  // order, the trailing axes that the outs lack. `body` takes the accumulators, then the items.
  irdl.operation @reduce {
    %any = irdl.base @ng::@any
    %body = irdl.base "#builtin.symbol_ref"
    %outputs = irdl.base "#builtin.integer"
    irdl.operands(operands: variadic %any)
    irdl.attributes {"body" = %body, "outputs" = %outputs}
  }

  // Operands as for ng.reduce. XLA's ReduceWindow: holes and padding hold the init.
  irdl.operation @reduce_window {
    %any = irdl.base @ng::@any
    %body = irdl.base "#builtin.symbol_ref"
    %outputs = irdl.base "#builtin.integer"
    %window = irdl.any
    %strides = irdl.any
    %padding = irdl.any
    %base_dilation = irdl.any
    %window_dilation = irdl.any
    irdl.operands(operands: variadic %any)
    irdl.attributes {
      "body" = %body, "outputs" = %outputs, "window" = %window, "strides" = %strides,
      "padding" = %padding, "base_dilation" = %base_dilation,
      "window_dilation" = %window_dilation
    }
  }

  // Set every item of the view, and give the view. A generic with such an output is a reduction
  // that starts from `value`, just as one on tensors is if its output comes from a linalg.fill.
  irdl.operation @fill {
    %view = irdl.base "!builtin.memref"
    %value = irdl.any
    irdl.operands(view: %view, value: %value)
    irdl.results(filled: %view)
  }

  // The same bytes as a flat buffer of another element type.
  irdl.operation @retype {
    %buffer = irdl.base "!builtin.memref"
    %retyped = irdl.base "!builtin.memref"
    irdl.operands(buffer: %buffer)
    irdl.results(retyped: %retyped)
  }

  // Unless `holds`, end the program with status `failure`, leaving `words` for the message.
  irdl.operation @check {
    %flag = irdl.is i1
    %word = irdl.is i64
    %failure = irdl.base "#builtin.integer"
    irdl.operands(holds: %flag, words: variadic %word)
    irdl.attributes {"failure" = %failure}
  }

  // Python's subscript: wrap a negative index, and fail with (index, extent) if out of range.
  irdl.operation @index {
    %word = irdl.is i64
    %failure = irdl.base "#builtin.integer"
    irdl.operands(index: %word, extent: %word)
    irdl.results(position: %word)
    irdl.attributes {"failure" = %failure}
  }

  // The exact result, or the end of the program with status `failure` if that is no i64.
  irdl.operation @addi_checked {
    %word = irdl.is i64
    %failure = irdl.base "#builtin.integer"
    irdl.operands(lhs: %word, rhs: %word)
    irdl.results(result: %word)
    irdl.attributes {"failure" = %failure}
  }
  irdl.operation @subi_checked {
    %word = irdl.is i64
    %failure = irdl.base "#builtin.integer"
    irdl.operands(lhs: %word, rhs: %word)
    irdl.results(result: %word)
    irdl.attributes {"failure" = %failure}
  }
  irdl.operation @muli_checked {
    %word = irdl.is i64
    %failure = irdl.base "#builtin.integer"
    irdl.operands(lhs: %word, rhs: %word)
    irdl.results(result: %word)
    irdl.attributes {"failure" = %failure}
  }

  // NumPy's // and % on signed integers, or on vectors of them: the quotient is rounded down, and
  // the remainder has the sign of `rhs`. Both are 0 if `rhs` is, and the quotient may wrap around.
  irdl.operation @floordiv {
    %integer = irdl.any
    irdl.operands(lhs: %integer, rhs: %integer)
    irdl.results(result: %integer)
  }
  irdl.operation @floormod {
    %integer = irdl.any
    irdl.operands(lhs: %integer, rhs: %integer)
    irdl.results(result: %integer)
  }

  // The special functions that `math` lacks, of a float64 or a vector of them.
  irdl.operation @gamma {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }
  irdl.operation @lgamma {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }
  irdl.operation @digamma {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }
  irdl.operation @erfinv {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }
  irdl.operation @ndtr {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }
  irdl.operation @ndtri {
    %real = irdl.any
    irdl.operands(x: %real)
    irdl.results(result: %real)
  }

  // Run entry `callee` of the program's host table. Each operand, a flat buffer or an i64,
  // becomes one word. The first `writes` operands are buffers that it may write.
  irdl.operation @host_call {
    %any = irdl.base @ng::@any
    %word = irdl.is i64
    %callee = irdl.base "#builtin.integer"
    %writes = irdl.base "#builtin.integer"
    irdl.operands(operands: variadic %any)
    irdl.results(words: variadic %word)
    irdl.attributes {"callee" = %callee, "writes" = %writes}
  }

  // The address that is bound to `name` when the program is loaded.
  irdl.operation @symbol {
    %word = irdl.is i64
    %name = irdl.base "#builtin.string"
    irdl.results(address: %word)
    irdl.attributes {"name" = %name}
  }

  // Call the C function at `callee`, with no Python in between. Its values are the operands: a
  // scalar, or a flat buffer with a byte offset, which make one pointer. `packing` has 0 for each
  // C argument that is one value, and n for one that points to n values, a word each.
  // It writes only the buffers at the positions `writes`, and takes about `cost` operations.
  // It may run on any thread and in any order, unless an ng.hold stands before it.
  irdl.operation @native_call {
    %word = irdl.is i64
    %any = irdl.base @ng::@any
    %scalar = irdl.any
    %packing = irdl.any
    %writes = irdl.any
    %cost = irdl.base "#builtin.integer"
    irdl.operands(callee: %word, operands: variadic %any)
    irdl.results(result: variadic %scalar)
    irdl.attributes {"packing" = %packing, "writes" = %writes, "cost" = %cost}
  }

  // Make sure that no other thread uses the random generator at `owner`, until the next poll, host
  // call, parallel loop or ng.hold. It gives NumPy's `bitgen_t`, unless it is `of_python`.
  irdl.operation @hold {
    %word = irdl.is i64
    %slot = irdl.base "#builtin.integer"
    %of_python = irdl.base "#builtin.integer"
    irdl.operands(owner: %word)
    irdl.results(state: %word)
    irdl.attributes {"slot" = %slot, "of_python" = %of_python}
  }

  // Read and write the memory of what is held, at a byte offset from an address.
  irdl.operation @peek {
    %word = irdl.is i64
    %scalar = irdl.any
    irdl.operands(address: %word, offset: %word)
    irdl.results(value: %scalar)
  }
  irdl.operation @poke {
    %word = irdl.is i64
    %scalar = irdl.any
    irdl.operands(address: %word, offset: %word, value: %scalar)
  }

  // Call the routine `callee`. It may write the buffers at the positions `writes`, and any of the
  // caller's arrays if it reaches `python`. If it fails, so does the program.
  irdl.operation @call {
    %any = irdl.base @ng::@any
    %word = irdl.is i64
    %callee = irdl.base "#builtin.symbol_ref"
    %writes = irdl.any
    %python = irdl.base "#builtin.integer"
    irdl.operands(operands: variadic %any)
    irdl.results(words: variadic %word)
    irdl.attributes {"callee" = %callee, "writes" = %writes, "python" = %python}
  }

  // While tracing only: if the next check fails, it leaves a `try` by one of its exits, with the
  // values that the handler needs. See frontend/control/handlers/unwinding.py.
  irdl.operation @unwind {
    %value = irdl.any
    %region = irdl.base "#builtin.integer"
    %exit = irdl.base "#builtin.integer"
    irdl.operands(saved: variadic %value)
    irdl.attributes {"region" = %region, "exit" = %exit}
  }

  // Growable memory, which ir/heap describes. A pool stands for blocks that may be aliases.
  irdl.operation @pool {
    %pool = irdl.base "!builtin.memref"
    irdl.results(pool: %pool)
  }

  // Move the block at `address` to one of `bytes`, or make one if that is 0. It counts as a write
  // to the whole pool, and ends the program if there is no memory.
  irdl.operation @resize {
    %pool = irdl.base "!builtin.memref"
    %word = irdl.is i64
    %flags = irdl.base "#builtin.integer"
    irdl.operands(pool: %pool, address: %word, bytes: %word)
    irdl.results(moved: %word)
    irdl.attributes {"flags" = %flags}
  }

  // The block that starts at `address`, as a flat buffer.
  irdl.operation @block {
    %pool = irdl.base "!builtin.memref"
    %word = irdl.is i64
    %buffer = irdl.base "!builtin.memref"
    irdl.operands(pool: %pool, address: %word)
    irdl.results(buffer: %buffer)
  }

  // Make a flat buffer one of the pool's blocks, and give its address.
  irdl.operation @keep {
    %pool = irdl.base "!builtin.memref"
    %buffer = irdl.base "!builtin.memref"
    %word = irdl.is i64
    irdl.operands(pool: %pool, buffer: %buffer)
    irdl.results(address: %word)
  }

  // Could the caller see a write to the buffer if the call then failed? `canonicalize` folds this.
  irdl.operation @is_visible {
    %buffer = irdl.base "!builtin.memref"
    %flag = irdl.is i1
    irdl.operands(buffer: %buffer)
    irdl.results(flag: %flag)
  }

  // The rest are made by passes.

  // C's functions of these names, on addresses.
  irdl.operation @realloc {
    %word = irdl.is i64
    irdl.operands(address: %word, bytes: %word)
    irdl.results(moved: %word)
  }

  irdl.operation @free {
    %word = irdl.is i64
    irdl.operands(address: %word)
  }

  // Cover [0, count) with calls `task(captures..., begin, end)` on the pool's threads.
  irdl.operation @parallel {
    %word = irdl.is i64
    %any = irdl.base @ng::@any
    %task = irdl.base "#builtin.symbol_ref"
    irdl.operands(count: %word, captures: variadic %any)
    irdl.attributes {"task" = %task}
  }

  // End the program if Ctrl-C was pressed.
  irdl.operation @poll {}

  // A flat buffer of at least `items`, which lasts until the same site is next asked for one.
  irdl.operation @reserve {
    %word = irdl.is i64
    %buffer = irdl.base "!builtin.memref"
    irdl.operands(site: %word, items: %word)
    irdl.results(buffer: %buffer)
  }

  // Return `status` from the function. It stands in for `func.return` until regions are gone.
  irdl.operation @fail {
    %status = irdl.is i32
    irdl.operands(status: %status)
  }
}
