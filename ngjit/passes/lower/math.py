"""Replace math functions by inline arithmetic, which works on whole vectors.

    %y = math.exp %x : vector<8xf32>   =>   %y = func.call @exp_8xf32(%x)

Each expansion is built once for each type, as a function that LLVM inlines.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_op
from ngjit.ir.operations import body, call, emit, function, mark_for_llvm, walk
from ngjit.ir.scalar import Val, is_nan, select
from ngjit.ir.types import element_type, lanes_of, with_lanes
from ngjit.mathlib import EXPANSIONS
from ngjit.mathlib.half import expand_conversion
from ngjit.passes.settings import Settings
from ngjit.target import Target

_EXTREMES = ("arith.maximumf", "arith.minimumf")
_CONVERSIONS = ("arith.extf", "arith.truncf")
_RELAXABLE = ("arith.addf", "arith.subf", "arith.mulf", "arith.divf", "math.sqrt")
# Not `nnan` or `ninf`: with those, one NaN could make a checked index undefined.
_FAST_FLAGS = "#arith.fastmath<reassoc,contract,arcp,nsz,afn>"


def run(module: ir.Module, settings: Settings) -> None:
    if settings.options.fastmath:  # first, since the expansions depend on exact arithmetic
        for op in walk(module.operation, *_RELAXABLE):
            op.attributes["fastmath"] = ir.Attribute.parse(_FAST_FLAGS)
    _convert_integers_through_float32(module)
    if not settings.target.has_fma:
        _split_multiply_adds(module)
    expand(module, settings.target, *EXPANSIONS, *_EXTREMES, *_CONVERSIONS)


def expand(module: ir.Module, target: Target, *names: str) -> None:
    expansions: dict[tuple[str, ir.Type], ir.Operation] = {}
    for op in walk(module.operation, *names):
        name, type_, operands = op.name, op.result.type, list(op.operands)
        if name in EXPANSIONS and (name, type_) not in expansions:
            expansions[name, type_] = _define(module, name, type_, len(operands), target)
        with ir.InsertionPoint(op), op.location:
            if name in _CONVERSIONS:
                value = expand_conversion(target, name, operands[0], type_)
            elif name in _EXTREMES:
                value = _extreme(name, *map(Val, operands)).value
            else:
                value = call(expansions[name, type_], operands).result
        if value is not None:
            replace_op(op, [value])


def _convert_integers_through_float32(module: ir.Module) -> None:
    """Canonicalization merges the two steps into one that few targets have."""
    for op in walk(module.operation, "arith.sitofp", "arith.uitofp"):
        narrow = op.result.type
        if element_type(narrow).width == 16:
            with ir.InsertionPoint(op), op.location:
                wide = with_lanes(ir.F32Type.get(), lanes_of(narrow))
                single = emit(op.name, list(op.operands), [wide]).result
                half = emit("arith.truncf", [single], [narrow]).result
            replace_op(op, [half])


def _split_multiply_adds(module: ir.Module) -> None:
    """LLVM would call libm, which emulates the single rounding slowly."""
    for op in walk(module.operation, "math.fma"):
        left, right, addend = map(Val, op.operands)
        with ir.InsertionPoint(op), op.location:
            total = left * right + addend
        replace_op(op, [total.value])


def _define(
    module: ir.Module, name: str, type_: ir.Type, arity: int, target: Target
) -> ir.Operation:
    suffix = f"{lanes_of(type_) or 1}x{element_type(type_)}"
    op = function(module, f"{name.partition('.')[2]}_{suffix}", [type_] * arity, [type_])
    mark_for_llvm(op, "alwaysinline")
    with ir.InsertionPoint(body(op)):
        emit("func.return", [EXPANSIONS[name](target, *map(Val, body(op).arguments)).value])
    return op


def _extreme(name: str, left: Val, right: Val) -> Val:
    """As NumPy on x86 does it. LLVM's own also orders the two zeros, at twice the cost."""
    wins = left > right if name == "arith.maximumf" else left < right
    return select(is_nan(left), left, select(wins, left, right))
