"""Scalar functions outlined to `func.func`, and the ng operations that apply them to arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import assign, positions, viewable
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import Shape, kept_order, stretched
from ngjit.frontend.values.storage import new_array
from ngjit.immutable import immutable
from ngjit.ir.casts import Number, convert, from_memory, from_parts, parts, to_memory
from ngjit.ir.dialect import CHECKS, only_computes, wrap
from ngjit.ir.editing import clone_into_place, erase_op, replace_uses, replace_value
from ngjit.ir.operations import (
    ancestors,
    body,
    captured_values,
    children,
    emit,
    function,
    function_name,
    symbol,
    update_signature,
    users,
    walk,
)
from ngjit.ir.scalar import constant_of
from ngjit.ir.types import DType, memory_type, real_dtype

Combine = Callable[[list[Number], list[Number]], Sequence[Number]]

_SCALAR_DIALECTS = ("scf.", "func.")
_SCALAR_OPERATIONS = ("memref.load", "ng.retype", *CHECKS)


def _part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def _stored(numbers: Iterable[Number]) -> list[ir.Value]:
    return [to_memory(part) for number in numbers for part in parts(number)]


def _loaded(values: Iterable[ir.Value], dtypes: Sequence[DType]) -> list[Number]:
    rest = iter(values)
    return [
        from_parts([from_memory(next(rest), real_dtype(dtype)) for _ in range(_part_count(dtype))])
        for dtype in dtypes
    ]


@immutable()
class Body:
    """A function from items to items of `dtypes`, whose last arguments stand for `captures`."""

    op: ir.Operation
    captures: list[ir.Value]
    dtypes: list[DType]

    @property
    def is_scalar(self) -> bool:
        """Does it only compute, read and check? Only then may an ng operation name it."""
        return all(
            only_computes(op.name)
            or op.name.startswith(_SCALAR_DIALECTS)
            or op.name in _SCALAR_OPERATIONS
            for op in walk(self.op)
        )

    @property
    def symbol(self) -> ir.Attribute:
        return symbol(function_name(self.op))

    def inline(self, items: Sequence[Number]) -> list[Number]:
        """Copy the function to the insertion point, and give its results."""
        block = body(self.op)
        mapping = dict(zip(block.arguments, _stored(items) + self.captures, strict=True))
        *steps, result = children(block)
        clone_into_place(steps, mapping)
        return _loaded((mapping[value] for value in result.operands), self.dtypes)

    def discard(self) -> None:
        erase_op(self.op)


def _keep_items_in_registers(op: ir.Operation) -> None:
    """Do without the 0-d arrays, such as those of `np.where`, that are written once and read."""
    for allocation in walk(op, "memref.alloc"):
        uses = users(allocation.result)
        stores = [each for each in uses if each.name == "memref.store"]
        loads = [each for each in uses if each.name == "memref.load"]
        items = {constant_of(each.operands[2]): each.operands[0] for each in stores}
        if (
            len(items) + len(loads) < len(uses)
            or None in items
            or any(each.block != allocation.block for each in stores)
            or any(constant_of(each.operands[1]) not in items for each in loads)
            or not all(_precedes(store, load) for store in stores for load in loads)
        ):
            continue
        for each in loads:
            replace_value(each.result, items[constant_of(each.operands[1])])
        for each in (*uses, allocation):
            erase_op(each)


def _precedes(first: ir.Operation, second: ir.Operation) -> bool:
    """`second` is in the block of `first`, or nested in it."""
    sibling = next(each for each in ancestors(second) if each.block == first.block)
    return bool(first.is_before_in_block(sibling))


def outline(compute: Callable[[list[Number]], Sequence[Number]], dtypes: Sequence[DType]) -> Body:
    """Trace `compute` once, on one item of each dtype, into a new function of the module."""
    module = current_graph().module
    taken = {function_name(op) for op in children(module.body)}
    name = next(name for n in range(len(taken) + 1) if (name := f"body_{n}") not in taken)
    types = [memory_type(dtype) for dtype in dtypes for _ in range(_part_count(dtype))]
    op = function(module, name, types)
    try:
        with ir.InsertionPoint(body(op)):
            results = compute(_loaded(body(op).arguments, dtypes))
            emit("func.return", _stored(results))
    except BaseException:
        erase_op(op)  # the user's code may catch the exception and carry on
        raise
    _keep_items_in_registers(op)
    captures = captured_values(op)
    replace_uses(op, {each: body(op).add_argument(each.type, op.location) for each in captures})
    update_signature(op)
    return Body(op, captures, [result.dtype for result in results])


def _wrapped_views(arrays: Iterable[TracedArray]) -> list[ir.Value]:
    return [wrap(view) for array in arrays for view in array.views()]


def map_body(mapped: Body, arrays: Sequence[TracedArray], results: Sequence[TracedArray]) -> None:
    """Fill new arrays of one shape, to which `arrays` broadcast, with the body's results."""
    shape = results[0].extents
    if 0 in shape:
        mapped.discard()
    elif mapped.is_scalar and all(result.has_views for result in results):
        arrays = [stretched(viewable(array), shape) for array in arrays]
        with user_location():
            outs, ins = _wrapped_views(results), _wrapped_views(arrays)
            operands = [*outs, *ins, *map(wrap, mapped.captures)]
            emit("ng.map", operands, body=mapped.symbol, outputs=len(outs), inputs=len(ins))
    else:
        _map_in_order(mapped, [stretched(array, shape) for array in arrays], results)
        mapped.discard()


def _map_in_order(
    mapped: Body, arrays: Sequence[TracedArray], results: Sequence[TracedArray]
) -> None:
    """A body with effects, or with arrays of its own, runs in loops that follow memory order."""
    order = kept_order(results, results[0].ndim)
    with user_location(), positions(results[0].transposed(order).extents) as at:
        items = mapped.inline([array.transposed(order).read(at) for array in arrays])
        for result, item in zip(results, items, strict=True):
            result.transposed(order).write(at, item)


def emit_fold(
    name: str,
    combine: Combine,
    arrays: Sequence[TracedArray],
    initials: Sequence[Number],
    shape: Shape,
    order: Sequence[int] | None = None,
    /,
    **attributes: Any,
) -> list[TracedArray]:
    """An `ng.reduce` or `ng.reduce_window` into new arrays of `shape`, one per array."""
    dtypes = [array.item_dtype for array in arrays]
    results = [new_array(shape, dtype, order) for dtype in dtypes]
    if 0 in shape:
        return results

    def step(items: list[Number]) -> list[Number]:
        totals = combine(items[: len(dtypes)], items[len(dtypes) :])
        return [convert(total, dtype) for total, dtype in zip(totals, dtypes, strict=True)]

    with user_location():
        combiner = outline(step, dtypes * 2)
        if not combiner.is_scalar:
            raise UnsupportedError(
                "The function of a reduction makes or writes arrays, or calls out to Python.",
                "Compute with scalars only, or write the reduction as a for loop.",
            )
        starts = _stored(map(convert, initials, dtypes))
        outs, ins = _wrapped_views(results), _wrapped_views(map(viewable, arrays))
        operands = [*outs, *ins, *map(wrap, starts + combiner.captures)]
        emit(name, operands, body=combiner.symbol, outputs=len(outs), **attributes)
    return results


def fold(
    combine: Combine,
    arrays: Sequence[TracedArray],
    initials: Sequence[Number],
    axes: Sequence[int],
    order: Sequence[int] | None = None,
) -> list[TracedArray]:
    """Fold `axes` away, in C order, from arrays of one shape; each total has its array's dtype.

    `combine(left, right)` must be associative, with `initials` its identity. It need not commute.
    """
    kept = [axis for axis in range(arrays[0].ndim) if axis not in axes]
    remaining = [array.transposed(kept) for array in arrays]
    shape = remaining[0].extents
    order = kept_order(remaining, len(kept)) if order is None else order
    if 0 in arrays[0].extents:
        results = [new_array(shape, array.item_dtype, order) for array in arrays]
        for result, initial in zip(results, initials, strict=True):
            assign(result, TracedScalar(initial))
        return results
    arrays = [viewable(array).transposed(kept + sorted(axes)) for array in arrays]
    return emit_fold("ng.reduce", combine, arrays, initials, shape, order)
