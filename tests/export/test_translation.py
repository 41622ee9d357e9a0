"""Each scalar operation in C against MLIR's own constant folder, traced or not."""

import ctypes
import itertools
import math

import numpy as np
from export.building import STRICT, cc
from mlir import ir

from ngjit.contract import abi
from ngjit.export.c_source import c_source
from ngjit.export.interface import Export, Interface, Parameter, Role
from ngjit.ir.attributes import RESULTS
from ngjit.ir.context import ir_session
from ngjit.ir.editing import run_stock_passes
from ngjit.ir.operations import body, emit, function, terminator, update_signature
from ngjit.ir.scalar import Val, constant, constant_of, operation
from ngjit.ir.types import BOOL, FLOAT64, INT64, UINT64, buffer_type, integer_type, scalar_type
from ngjit.ir.view import store
from ngjit.options import Options
from ngjit.target import current_target

INTEGERS = [-(1 << 63), -(1 << 32) - 1, -1, 0, 1, (1 << 32) - 1, 0x1234_5678_9ABC_DEF1]
FLOATS = [-math.inf, -0.0, 0.0, 1.5, math.nan]


def results(i, j, x, y):
    p, q = i.cast("trunci", BOOL), j.cast("trunci", BOOL)
    flags = [x.compare(predicate, y) for predicate in range(16)]
    flags += [a.compare(predicate, b) for predicate in range(10) for a, b in [(i, j), (p, q)]]
    flags += [p + q, p * q, p - q]
    words = [p.cast("extsi", INT64), operation("math.ctpop", i)]
    for name in ("arith.mulsi_extended", "arith.mului_extended"):
        words += map(Val, emit(name, [i.value, j.value], [i.value.type] * 2).results)
    return [each.value for each in (*words, *(flag.cast("extui", UINT64) for flag in flags))]


def folded(*numbers):
    with ir_session():
        module = ir.Module.create()
        op = function(module, "folded", [])
        with ir.InsertionPoint(body(op)):
            constants = map(constant, numbers, (INT64, INT64, FLOAT64, FLOAT64))
            emit("func.return", results(*constants))
        update_signature(op)
        run_stock_passes(module, "canonicalize")
        return list(map(constant_of, terminator(body(module.body.operations[0])).operands))


def test_comparisons_flags_and_long_products(tmp_path):
    dtypes, count = (INT64, INT64, FLOAT64, FLOAT64), len(folded(0, 0, 0, 0))
    parameters = [Parameter(f"p{at}", at, Role.VALUE, dtype) for at, dtype in enumerate(dtypes)]
    interface = Interface("run", [*parameters, Parameter("out", 4, Role.RESULT, INT64)])
    with ir_session():
        module, out_type = ir.Module.create(), buffer_type(integer_type(64), count)
        main = function(module, abi.MAIN_FUNCTION, [*map(scalar_type, dtypes), out_type])
        del main.attributes["sym_visibility"]
        RESULTS.set(main, [4])
        *inputs, out = body(main).arguments
        with ir.InsertionPoint(body(main)):
            for at, value in enumerate(results(*map(Val, inputs))):
                store(value, out, at)
            emit("func.return")
        source = c_source(Export(module, interface), Options(), current_target())
    (tmp_path / "run.c").write_text(source)
    cc(*STRICT, "-shared", "-fPIC", tmp_path / "run.c", "-o", tmp_path / "run.so")
    run, found = ctypes.CDLL(str(tmp_path / "run.so")).run, np.zeros(count, np.int64)
    run.argtypes = [*map(np.ctypeslib.as_ctypes_type, dtypes), ctypes.c_void_p]
    pairs = (
        itertools.product(INTEGERS, repeat=2),
        itertools.cycle(itertools.product(FLOATS, FLOATS)),
    )
    for integers, floats in zip(*pairs, strict=False):
        assert run(*integers, *floats, found.ctypes.data) == 0
        assert found.tolist() == folded(*integers, *floats), (integers, floats)
