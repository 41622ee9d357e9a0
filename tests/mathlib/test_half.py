import dataclasses

import ml_dtypes
import numpy as np
import pytest
from mathlib.harness import HOST, Kernel
from mlir import ir

from ngjit.ir.context import ir_session
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, typed_constant
from ngjit.ir.types import INT16, scalar_type, with_lanes
from ngjit.mathlib.half import expand_conversion

WITHOUT = dataclasses.replace(HOST, has_half_conversions=False)
EVERY_PATTERN = np.arange(1 << 16, dtype=np.uint16)
MLIR_TYPES = {np.float16: "f16", ml_dtypes.bfloat16: "bf16"}
each_width = pytest.mark.parametrize("lanes", [0, 8])


def assert_same(got, expected):
    wide, expected_wide = got.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(wide, expected_wide)
    np.testing.assert_array_equal(np.signbit(wide), np.signbit(expected_wide))


@each_width
@pytest.mark.parametrize("half", MLIR_TYPES)
@np.errstate(all="ignore")
def test_widens_every_value(half, lanes):
    def build(bits):
        narrow = with_lanes(ir.Type.parse(MLIR_TYPES[half]), lanes)
        operand = emit("arith.bitcast", [bits.value], [narrow]).result
        wide = with_lanes(ir.F32Type.get(), lanes)
        return Val(expand_conversion(WITHOUT, "arith.extf", operand, wide))

    got = Kernel(build, [INT16], np.float32, lanes)(EVERY_PATTERN)
    assert_same(got, EVERY_PATTERN.view(half))


@each_width
@pytest.mark.parametrize(
    ("source", "half"),
    [(np.float32, np.float16), (np.float64, np.float16), (np.float32, ml_dtypes.bfloat16)],
)
@np.errstate(all="ignore")
def test_rounds_once_to_nearest_even(source, half, lanes):
    def build(number):
        narrow = with_lanes(ir.Type.parse(MLIR_TYPES[half]), lanes)
        result = expand_conversion(WITHOUT, "arith.truncf", number.value, narrow)
        return Val(emit("arith.bitcast", [result], [with_lanes(scalar_type(INT16), lanes)]).result)

    values = EVERY_PATTERN.view(half).astype(source)
    steps = np.diff(values)
    ties = np.concatenate([values[:-1] + steps / 2, values[1:] + steps / 2])  # overflow's too
    near_ties = [np.nextafter(ties, source(side)) for side in (-np.inf, np.inf)]
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(1 << 18), source)
    x = np.concatenate([values, ties, *near_ties, any_bits])
    assert_same(Kernel(build, [source], INT16, lanes)(x).view(half), x.astype(half))


@pytest.mark.parametrize(
    ("name", "source", "result", "is_left"),
    [
        ("arith.extf", "f16", "f32", True),
        ("arith.truncf", "f32", "f16", True),
        ("arith.extf", "f32", "f64", True),
        ("arith.truncf", "f64", "f32", True),
        ("arith.truncf", "f64", "f16", False),
        ("arith.truncf", "f32", "bf16", False),
    ],
)
def test_leaves_what_the_cpu_can_do(name, source, result, is_left):
    target = dataclasses.replace(HOST, has_half_conversions=True)
    with ir_session():
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            operand = typed_constant(1.0, ir.Type.parse(source))
            expanded = expand_conversion(target, name, operand, ir.Type.parse(result))
        assert (expanded is None) == is_left
