"""The machine's two limits, measured on all cores: streaming bandwidth and the FMA peak."""

import ctypes
import functools
import time
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from ngjit import get_num_threads, ngjit
from ngjit.runtime import codegen
from ngjit.target import named_target

TRIALS = 10  # many and short, so that one of them escapes the noise
TRIAL_SECONDS = 0.015
CHAINS = 12  # independent sums: more than FMA latency times ports, and within 16 registers
STEPS_PER_CALL = 200_000  # about half a millisecond


def _best_rate(tasks):
    """Calls per second, in all, while each task repeats on a thread of its own."""

    def repeat(task):
        start, calls = time.perf_counter(), 0
        while time.perf_counter() < start + TRIAL_SECONDS:
            task()
            calls += 1
        return start, time.perf_counter(), calls

    def trial(pool):
        starts, ends, calls = zip(*pool.map(repeat, tasks), strict=True)
        return sum(calls) / (max(ends) - min(starts))

    with ThreadPoolExecutor(len(tasks)) as pool:
        return max(trial(pool) for _ in range(TRIALS))


def bandwidth(footprint):
    """Bytes per second over this many bytes, so from the level of memory that holds them.

    It is the best of NumPy's read, copy and sum of two arrays, and of two compiled streams.
    NumPy's loops alone fetch too little ahead to reach the limit.
    """
    threads = get_num_threads()
    length = 6 * max(1, footprint // (6 * 8 * threads))  # float64, in halves and in thirds
    parts = [np.ones(length) for _ in range(threads)]
    streams = [
        [part.max for part in parts],
        [functools.partial(np.copyto, *np.split(part, 2)) for part in parts],
        [functools.partial(np.add, *np.split(part, 3)) for part in parts],
    ]
    compiled = ngjit(_sum_into, parallel=False), ngjit(_negate, parallel=False)
    streams.append([functools.partial(compiled[0], *np.split(part, 3)) for part in parts])
    streams.append([functools.partial(compiled[1], part) for part in parts])
    for stream in streams:
        stream[0]()
    return max(map(_best_rate, streams)) * parts[0].nbytes


def _sum_into(left, right, out):
    out[:] = left + right


def _negate(items):
    items *= -1


def fma_peak(dtype):
    """Floating-point operations per second of a loop that holds nothing but multiply-adds."""
    target, itemsize = named_target("host"), np.dtype(dtype).itemsize
    lanes = target.lanes(itemsize)
    code = codegen.object_code(str(_fma_loop(itemsize, lanes)), target, 2, False)
    jit = llvm.create_lljit_compiler()
    library = llvm.JITLibraryBuilder().add_object_img(code).export_symbol("spin").link(jit, "fma")
    spin = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)(library["spin"])
    sums = [np.zeros((CHAINS, lanes), dtype) for _ in range(get_num_threads())]
    tasks = [functools.partial(spin, STEPS_PER_CALL, each.ctypes.data) for each in sums]
    return _best_rate(tasks) * STEPS_PER_CALL * CHAINS * lanes * 2


def _fma_loop(itemsize, lanes):
    """`void spin(count, vector *sums)`, which does `sums[i] += sums[0] * sums[0]` in registers."""
    word = ir.IntType(64)
    vector = ir.VectorType(ir.FloatType() if itemsize == 4 else ir.DoubleType(), lanes)
    module = ir.Module()
    fma_type = ir.FunctionType(vector, [vector] * 3)
    fma = ir.Function(module, fma_type, f"llvm.fmuladd.v{lanes}f{8 * itemsize}")
    spin = ir.Function(module, ir.FunctionType(ir.VoidType(), [word, vector.as_pointer()]), "spin")
    count, sums = spin.args
    entry, loop, done = (spin.append_basic_block() for _ in range(3))

    builder = ir.IRBuilder(entry)
    places = [builder.gep(sums, [word(chain)]) for chain in range(CHAINS)]
    initial = [builder.load(place, align=itemsize) for place in places]
    builder.branch(loop)

    builder.position_at_end(loop)
    carried = [builder.phi(value.type) for value in (count, *initial)]
    left = builder.sub(carried[0], word(1))
    updated = [builder.call(fma, [initial[0], initial[0], each]) for each in carried[1:]]
    for phi, first, later in zip(carried, (count, *initial), (left, *updated), strict=True):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, loop)
    builder.cbranch(builder.icmp_signed(">", left, word(0)), loop, done)

    builder.position_at_end(done)
    for value, place in zip(updated, places, strict=True):
        builder.store(value, place, align=itemsize)
    builder.ret_void()
    return module
