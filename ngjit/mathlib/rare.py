"""Slow paths for unusual arguments, behind a branch that is taken if any lane needs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from ngjit.ir.control import Values, branch, fold
from ngjit.ir.index import emit_index
from ngjit.ir.linear import Linear
from ngjit.ir.operations import definer, emit
from ngjit.ir.scalar import Val, constant, operation, select
from ngjit.ir.types import BOOL, DYNAMIC, element_type, index_type, scalar_type
from ngjit.target import Target


def unless_rare(is_rare: Val, usual: Sequence[Val], rare: Callable[[], Sequence[Val]]) -> list[Val]:
    """The `usual` values, with those of `rare()` in the lanes that `is_rare` marks."""

    def merged() -> Values:
        return [select(is_rare, *pair).value for pair in zip(rare(), usual, strict=True)]

    values = [each.value for each in usual]
    results = branch(_any_lane(is_rare), [value.type for value in values], merged, lambda: values)
    return [Val(result) for result in results]


def libm_where(target: Target, is_rare: Val, usual: Val, name: str, *arguments: Val) -> Val:
    """`usual`, with the C library's answer in the lanes that `is_rare` marks."""

    def call() -> list[Val]:
        if usual.lanes:
            return [_lane_by_lane(name, *arguments)]
        if target.vector_bytes:
            # Without a side effect here, LLVM's vectoriser drops the branch and always calls.
            emit(
                "llvm.inline_asm", asm_string="", constraints="", has_side_effects=ir.UnitAttr.get()
            )
        return [operation(name, *arguments)]

    return unless_rare(is_rare, [usual], call)[0]


def _any_lane(flags: Val) -> Val:
    if not flags.lanes:
        return flags
    flag = scalar_type(BOOL)
    kind = ir.Attribute.parse("#vector.kind<or>")
    found = emit("vector.reduction", [flags.value], [flag], kind=kind).result
    # The hint keeps the slow path, and the spills around its calls, out of the hot loop.
    return Val(emit("llvm.intr.expect", [found, constant(False, BOOL).value], [flag]).result)


def _lane_by_lane(name: str, x: Val, *others: Val) -> Val:
    def replace(lane: Linear, vectors: Values) -> Values:
        (vector,) = vectors
        position = emit_index(lane, index_type())
        types = [element_type(vector.type)]
        items = (
            Val(emit("vector.extract", [each, position], types, static_position=[DYNAMIC]).result)
            for each in (vector, *(other.value for other in others))
        )
        operands = [operation(name, *items).value, vector, position]
        return [emit("vector.insert", operands, [vector.type], static_position=[DYNAMIC]).result]

    (result,) = fold(x.lanes, [x.value], replace)
    no_unrolling = ir.Attribute.parse("#llvm.loop_annotation<unroll = <disable = true>>")
    definer(result).attributes["loop_annotation"] = no_unrolling
    return Val(result)
