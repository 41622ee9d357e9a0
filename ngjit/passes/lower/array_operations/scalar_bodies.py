"""The scalar functions that reductions and maps name: the user's, and ours for argmax."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from mlir import ir

from ngjit.ir.attributes import MERGE
from ngjit.ir.control import Values, fold, loop
from ngjit.ir.dialect import only_computes
from ngjit.ir.editing import clone_into_place
from ngjit.ir.linear import Index, dot
from ngjit.ir.operations import body, children, emit, function, function_name, symbol
from ngjit.ir.scalar import Val, is_nan, select
from ngjit.ir.types import dtype_of, integer_type
from ngjit.ir.view import View, load, store
from ngjit.passes.kernels.model.expr import OUTER, Expr, node, rewrite
from ngjit.passes.kernels.model.fold import IDENTITIES
from ngjit.passes.kernels.model.reader import read_function


def is_straight_line(callee: ir.Operation) -> bool:
    """Is it arithmetic only, which vector lanes can run side by side?"""
    *ops, _ = children(body(callee))
    takes_buffers = any(isinstance(each.type, ir.MemRefType) for each in body(callee).arguments)
    return not takes_buffers and all(only_computes(op.name) for op in ops)


def simplest_combiner(callee: ir.Operation) -> str | ir.Operation:
    """The operation that the function is, if it is one. If it commutes, it is marked so."""
    arguments = [node(OUTER, (), each.type, each) for each in body(callee).arguments]
    results = read_function(callee, arguments)
    if results[0].name in IDENTITIES and set(results[0].operands) == set(arguments):
        return results[0].name
    count = len(results)
    swapped = arguments[count : 2 * count] + arguments[:count] + arguments[2 * count :]
    if _normalised(results) == _normalised(read_function(callee, swapped)):
        MERGE.set(callee, symbol(function_name(callee)))
    return callee


def _normalised(results: list[Expr]) -> list[Expr]:
    def sort_operands(old: Expr) -> Expr:
        commutes = old.name in IDENTITIES
        return node(old.name, sorted(old.operands, key=id), old.type) if commutes else old

    new = rewrite(results, sort_operands)
    return [new[each] for each in results]


def arg_extreme_function(module: ir.Module, extreme: str, type_: ir.Type) -> ir.Operation:
    """The fold of (value, index) pairs, met in order, for `arith.maxsi` or another extreme."""
    name = f"arg_{extreme.removeprefix('arith.')}_{type_}"
    table = ir.SymbolTable(module.operation)
    if name in table:
        return table[name].operation
    dtype = np.dtype(f"u{type_.width // 8}") if extreme.endswith("ui") else dtype_of(type_)

    def beats(new: Val, old: Val) -> Val:
        is_no_better = new <= old if "max" in extreme else new >= old
        return ~is_no_better & ~is_nan(old) if dtype.kind == "f" else ~is_no_better

    def define(symbol_name: str, in_order: bool) -> ir.Operation:
        pair = [type_, integer_type(64)]
        op = function(module, symbol_name, pair * 2, pair)
        with ir.InsertionPoint(body(op)):
            arguments = body(op).arguments
            old, new = Val(arguments[0], dtype), Val(arguments[2], dtype)
            old_index, new_index = Val(arguments[1]), Val(arguments[3])
            wins = beats(new, old)
            if not in_order:
                wins = wins | (~beats(old, new) & (new_index < old_index))
            results = select(wins, new, old), select(wins, new_index, old_index)
            emit("func.return", [result.value for result in results])
        return op

    define(f"{name}_merge", in_order=False)
    step = define(name, in_order=True)
    MERGE.set(step, symbol(f"{name}_merge"))
    return step


def emit_as_loops(
    callee: ir.Operation,
    outs: Sequence[View],
    inputs: Sequence[View],
    extents: Sequence[Index],
    initials: Values,
    captures: Values,
) -> None:
    """A map or a fold as scalar loops, for a body that branches, loops or may raise."""

    def apply(at: list[Index], totals: Values) -> Values:
        if len(at) < len(extents):
            return fold(extents[len(at)], totals, lambda i, carried: apply([*at, i], carried))
        items = [load(view.base, view.offset + dot(at, view.strides)) for view in inputs]
        mapping = dict(zip(body(callee).arguments, [*totals, *items, *captures], strict=True))
        *ops, end = children(body(callee))
        clone_into_place(ops, mapping)
        return [mapping[result] for result in end.operands]

    def nest(at: list[Index]) -> None:
        if len(at) < len(outs[0].shape):
            with loop(extents[len(at)]) as index:
                nest([*at, index])
            return
        for out, value in zip(outs, apply(at, initials), strict=True):
            store(value, out.base, out.offset + dot(at, out.strides))

    nest([])
