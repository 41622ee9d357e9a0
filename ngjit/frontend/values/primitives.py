"""The few array operations that rules are composed of. Each emits one linalg or ng operation."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.values.array import TracedArray, is_kernel_stride
from ngjit.frontend.values.compound import matched_numbers
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import (
    Shape,
    broadcast_into,
    broadcast_shape,
    kept_order,
    stretched,
)
from ngjit.frontend.values.storage import new_array
from ngjit.ir import dates
from ngjit.ir.casts import Number, convert, from_memory, from_parts, parts, to_memory
from ngjit.ir.control import loop
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant
from ngjit.ir.stock.linalg import emit_generic, emit_map
from ngjit.ir.types import BOOL, UINT8, DType, index_type, is_compound, is_date, real_dtype

Value = TracedArray | TracedScalar
Order = Sequence[int] | None


def item_of(value: Value) -> Number:
    """The number in a scalar or a 0-d array."""
    return value.number if isinstance(value, TracedScalar) else value.read(())


def elementwise(
    body: Callable[..., Number], *operands: Value, dtype: DType, order: Order = None
) -> Value:
    """`body` of the broadcast operands' items. As from a ufunc, a 0-d result is a scalar.

    `body` takes and returns `Val` or `Complex`, and must emit straight-line code that cannot fail.
    """
    arrays = [each for each in operands if isinstance(each, TracedArray) and each.ndim]
    if not arrays:
        with user_location():
            return TracedScalar(convert(body(*map(item_of, operands)), dtype))
    shape = broadcast_shape(*(array.extents for array in arrays))
    result = new_array(shape, dtype, kept_order(arrays, len(shape)) if order is None else order)
    _map_into(result, body, operands)
    return result


def generate(
    body: Callable[[Sequence[Index]], Number], shape: Shape, dtype: DType, order: Order = None
) -> TracedArray:
    """An array of `body(position)`. `body` may `read` other arrays at positions in range."""
    result = new_array(shape, dtype, order)
    if not result.has_views:
        with positions(shape) as at:
            result.write(at, convert(body(at), result.item_dtype))
        return result

    _map_into(result, lambda: body(_position(len(shape))), ())
    return result


def _position(rank: int) -> list[Index]:
    return [atom(emit("linalg.index", [], [index_type()], dim=axis).result) for axis in range(rank)]


def fill_points(
    targets: Sequence[TracedArray], body: Callable[[Sequence[Index]], Sequence[Number]]
) -> None:
    """Set arrays of one shape to the numbers of `body(position)`, which is as for `generate`.

    No position may read what another writes.
    """
    shape = targets[0].extents
    for target in targets:
        target.prepare_write()

    def items(at: Sequence[Index]) -> list[Number]:
        return [convert(x, each.item_dtype) for x, each in zip(body(at), targets, strict=True)]

    def region(_: Sequence[ir.Value]) -> list[ir.Value]:
        return [to_memory(part) for item in items(_position(len(shape))) for part in parts(item)]

    with user_location():
        if shape and all(target.has_views for target in targets):
            emit_generic([], [view for target in targets for view in target.views()], (), region)
            return
        with positions(shape) as at:
            for target, item in zip(targets, items(at), strict=True):
                target.write(at, item)


def copy_of(source: Value, dtype: DType | None = None, order: Order = None) -> TracedArray:
    """A new array with these items, cast to `dtype`; by default in the source's order."""
    arrays = [source] if isinstance(source, TracedArray) else []
    order = kept_order(arrays, source.ndim) if order is None else order
    result = new_array(source.extents, source.dtype if dtype is None else dtype, order)
    if source.ndim or is_compound(result.dtype) or is_compound(source.dtype):
        _copy_into(result, source)
    else:
        require_convertible(source, result.item_dtype)
        result.write((), convert(item_of(source), result.item_dtype))
    return result


def assign(target: TracedArray, source: Value) -> None:
    """`target[...] = source`: broadcast, cast without asking, and safe if the two overlap."""
    target.prepare_write()
    if isinstance(source, TracedArray):
        if source.is_same_view(target):
            return
        if (source.ndim or is_compound(source.dtype)) and source.buffer.may_overlap(target.buffer):
            source = copy_of(source)  # fusion removes the copy if it can prove it needless
        source = broadcast_into(source, target.extents) if source.ndim else source
    _copy_into(target, source)


def _copy_into(target: TracedArray, source: Value) -> None:
    if not (is_compound(target.dtype) or is_compound(source.dtype)):
        require_convertible(source, target.item_dtype)
        _map_into(target, lambda item: item, [source])
    elif isinstance(source, TracedScalar) and is_compound(source.dtype):
        _map_into(target, lambda item: item, [source])
    else:
        records = source if isinstance(source, TracedArray) else copy_of(source)
        for into, numbers in matched_numbers(target, records):
            _copy_into(into, TracedScalar(constant(0, UINT8)) if numbers is None else numbers)


@functools.cache
def dates_overflow() -> bool:
    """Does the installed NumPy raise where a date leaves its range? Before 2.5 it wraps."""
    try:
        np.array([1 << 62], "m8[D]").astype("m8[s]")
    except OverflowError:
        return True
    return False


def require_in_range(holds: Callable[..., Val], *operands: Value) -> None:
    """Raise OverflowError at run time unless this holds for all items of the operands."""
    flags = elementwise(holds, *operands, dtype=BOOL)
    if isinstance(flags, TracedArray):
        flags = reduce(operator.and_, flags, range(flags.ndim), constant(True, BOOL))
    message = "Overflow in a datetime64 or timedelta64 operation"
    check(parts(item_of(flags))[0], lambda: OverflowError(message))


def require_convertible(source: Value, dtype: DType) -> None:
    if is_date(dtype) and dates.has_unit(dtype) and dates_overflow():
        most = dates.greatest_convertible(source.dtype.newbyteorder("="), dtype.newbyteorder("="))
        if most is not None:
            require_in_range(lambda date: abs(dates.ticks(date)) <= most, source)  # as NaT is


def viewable(array: TracedArray) -> TracedArray:
    """The array, or a copy if it is unaligned, byte-swapped or has run-time strides."""
    if array.has_views:
        return array
    copy = generate(array.read, array.extents, array.item_dtype, kept_order([array], array.ndim))
    copy.views()  # asks for constants if even a fresh array has run-time strides
    return copy


@contextmanager
def positions(shape: Shape) -> Iterator[list[Index]]:
    """A nest of scalar loops in C order, for work that is not an array operation."""
    with ExitStack() as nest:
        yield [nest.enter_context(loop(extent)) for extent in shape]


def _map_into(target: TracedArray, body: Callable[..., Number], operands: Sequence[Value]) -> None:
    """`target` must not overlap an operand, and they must all broadcast to its shape."""
    if 0 in target.extents:
        return
    with user_location():
        scalars = {at: item_of(each) for at, each in enumerate(operands) if not each.ndim}
        arrays = {
            at: each
            for at, each in enumerate(operands)
            if isinstance(each, TracedArray) and each.ndim
        }

        def result(items: dict[int, Number]) -> Number:
            arguments = scalars | items
            return convert(body(*(arguments[at] for at in sorted(arguments))), target.item_dtype)

        steps = [step for each in arrays.values() for step in each.steps]
        if not target.has_views or not all(map(is_kernel_stride, steps)):
            _scalar_map(target, result, arrays)
            return
        arrays = {at: stretched(viewable(each), target.extents) for at, each in arrays.items()}
        inputs = {at: array.views() for at, array in arrays.items()}

        def region(arguments: Sequence[ir.Value]) -> list[ir.Value]:
            loaded = iter(arguments)
            items = {
                at: from_parts(
                    [from_memory(next(loaded), real_dtype(arrays[at].dtype)) for _ in views]
                )
                for at, views in inputs.items()
            }
            return [to_memory(part) for part in parts(result(items))]

        views, outputs = [view for each in inputs.values() for view in each], target.views()
        is_broadcast = any(operands[at].extents != target.extents for at in arrays)
        if is_broadcast or len(outputs) > 1:
            emit_generic(views, outputs, (), region)
        else:
            emit_map(views, outputs[0], region)


def _scalar_map(
    target: TracedArray,
    result: Callable[[dict[int, Number]], Number],
    arrays: dict[int, TracedArray],
) -> None:
    """Array operations cannot reach these items, so scalar loops do."""
    with positions(target.extents) as position:
        items = {at: stretched(each, target.extents).read(position) for at, each in arrays.items()}
        target.write(position, result(items))


def reduce(
    combine: Callable[[Val, Val], Val], array: TracedArray, axes: Sequence[int], initial: Number
) -> TracedArray:
    """Fold `axes` away in any order, starting from `initial`, which has the array's dtype.

    `combine(total, item)` must be one of + * & | ^ `minimum` and `maximum`; for a complex array,
    +. Other folds are `ng.reduce`.
    """
    array = viewable(array)
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    remaining = array.transposed(kept)
    result = new_array(remaining.extents, array.dtype, kept_order([remaining], len(kept)))
    if 0 in array.extents:
        assign(result, TracedScalar(initial))
        return result
    steps = dict(zip(kept, result.steps, strict=True))
    spread = result.restrided(
        extents=array.extents, steps=[steps.get(axis, 0) for axis in range(array.ndim)]
    )
    dtype = real_dtype(array.dtype)
    stored = UINT8 if dtype.kind == "b" else dtype

    def region(arguments: Sequence[ir.Value]) -> list[ir.Value]:
        items, totals = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
        return [
            combine(Val(total, stored), Val(to_memory(from_memory(item, dtype)), stored)).value
            for item, total in zip(items, totals, strict=True)
        ]

    with user_location():
        initials = [to_memory(part) for part in parts(initial)]
        emit_generic(array.views(), spread.views(), axes, region, initials)
    return result
