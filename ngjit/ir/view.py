"""`View`: shaped, strided access to a flat buffer, as `memref.reinterpret_cast` spells it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from mlir import ir

from ngjit.immutable import immutable
from ngjit.ir.attributes import COUNTS
from ngjit.ir.index import emit_index, has_varying_size, index_of, upper_bound
from ngjit.ir.linear import (
    Index,
    is_size,
    monomial,
    monomials_of,
    product,
)
from ngjit.ir.operations import body, definer, emit, integers_attribute, producer, segments
from ngjit.ir.sizes import varying_size
from ngjit.ir.types import DYNAMIC, buffer_type

# An array of run-time shape gets room for its largest shape, which keeps its strides constant,
# unless that is more items than this. Pages that are never touched cost nothing.
MAX_RESERVED_ITEMS = 1 << 27
_MAX_NEAR_BOUND = 4096  # such as the length of a tile
_MAX_COUNT_DEGREE = 4


@immutable()
class View:
    """Item `(i, j, ...)` is `base[offset + i * strides[0] + j * strides[1] + ...]`.

    Offsets and extents may be known only at run time. Strides are constants, unless they come from
    varying sizes: any other temporary is laid out for the largest extents that it can have.
    """

    base: ir.Value
    offset: Index
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]

    @property
    def element(self) -> ir.Type:
        return self.base.type.element_type

    def take(self, axes: Sequence[int]) -> View:
        """The given axes in the given order, at position 0 of the others."""
        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in axes),
            strides=tuple(self.strides[axis] for axis in axes),
        )

    def narrow(self, axis: int, start: Index, extent: Index, step: int = 1) -> View:
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], strides[axis] = extent, strides[axis] * step
        offset = self.offset + start * self.strides[axis]
        return View(self.base, offset, tuple(shape), tuple(strides))

    def emit(self) -> ir.Value:
        def static(index: Index) -> int:
            """An empty view may start before its buffer, which a memref type cannot say."""
            return index if isinstance(index, int) and index >= 0 else DYNAMIC

        def dynamic(indices: Sequence[Index]) -> list[ir.Value]:
            return [emit_index(index) for index in indices if static(index) == DYNAMIC]

        shape = [static(extent) for extent in self.shape]
        strides = [each if isinstance(each, int) else DYNAMIC for each in self.strides]
        layout = ir.StridedLayoutAttr.get(static(self.offset), strides)
        offsets, sizes = dynamic([self.offset]), dynamic(self.shape)
        steps = [emit_index(each) for each in self.strides if not isinstance(each, int)]
        return emit(
            "memref.reinterpret_cast",
            [self.base, *offsets, *sizes, *steps],
            [ir.MemRefType.get(shape, self.element, layout)],
            operandSegmentSizes=segments([self.base], offsets, sizes, steps),
            static_offsets=[static(self.offset)],
            static_sizes=shape,
            static_strides=strides,
        ).result


def read_view(value: ir.Value) -> View:
    """The view that a memref value stands for; a flat buffer is the view of all of itself."""
    op = producer(value)
    if op is not None and op.name in ("memref.cast", "ng.operand", "ng.fill"):
        return read_view(op.operands[0])
    if op is None or op.name != "memref.reinterpret_cast":
        return View(value, 0, (buffer_size(value),), (1,))
    operands = iter(op.operands[1:])

    def read(name: str) -> tuple[Index, ...]:
        numbers = integers_attribute(op, name)
        return tuple(index_of(next(operands)) if n == DYNAMIC else n for n in numbers)

    (offset,), shape = read("static_offsets"), read("static_sizes")
    base = read_view(op.operands[0]).base
    return View(base, offset, shape, read("static_strides"))


def buffer_size(base: ir.Value) -> int:
    """The number of items, or DYNAMIC."""
    return int(base.type.shape[0])


def item_count(base: ir.Value) -> Index | None:
    """Of an allocation or a parameter. None if it is not known even at run time."""
    op = definer(base)
    if buffer_size(base) != DYNAMIC:
        return buffer_size(base)
    if op.name == "memref.alloc":
        return index_of(op.operands[0])
    rows = COUNTS.rows(op, 2 + _MAX_COUNT_DEGREE) if op.name == "func.func" else []
    terms = [
        monomial(body(op).arguments[at] for at in sizes if at >= 0) * coefficient
        for position, coefficient, *sizes in rows
        if position == base.arg_number
    ]
    return sum(terms) if terms else None


def note_item_count(parameter: ir.Value, count: Index) -> None:
    """Only a polynomial in the sizes can be noted."""
    terms = monomials_of(count)
    is_plain = all(len(f) <= _MAX_COUNT_DEGREE and all(map(varying_size, f)) for f, _ in terms)
    for factors, coefficient in terms if is_plain and not isinstance(count, int) else ():
        sizes = [*(each.arg_number for each in factors), *[-1] * (_MAX_COUNT_DEGREE - len(factors))]
        COUNTS.add_row(definer(parameter), parameter.arg_number, coefficient, *sizes)


def allocate(element: ir.Type, size: Index) -> ir.Value:
    """A new flat buffer. The arena pass decides where it lives."""
    sizes = [] if isinstance(size, int) else [emit_index(size)]
    type_ = buffer_type(element, size if isinstance(size, int) else DYNAMIC)
    return emit("memref.alloc", sizes, [type_], operandSegmentSizes=segments(sizes, [])).result


def on_stack(element: ir.Type, size: int) -> ir.Value:
    """A small flat buffer that lasts as long as the function's call."""
    type_ = buffer_type(element, size)
    return emit("memref.alloca", [], [type_], operandSegmentSizes=segments([], [])).result


def item_bytes(base: ir.Value) -> int:
    return int(base.type.element_type.width) // 8


def dense_strides(shape: Sequence[Index], order: Sequence[int] | None = None) -> tuple[Index, ...]:
    """The strides of a gapless array whose axes lie in `order`, outermost first."""
    strides: list[Index] = [0] * len(shape)
    step: Index = 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], step = step, step * (shape[axis] or 1)
    return tuple(strides)


def room_for(extent: Index) -> Index:
    """What a temporary holds along an axis: its bound, unless a varying size makes that remote."""
    most = max(upper_bound(extent), 0)
    is_remote = is_size(extent) or (most > _MAX_NEAR_BOUND and has_varying_size(extent))
    return extent if is_remote and not isinstance(extent, int) else most


def temporary(element: ir.Type, shape: Sequence[Index]) -> View:
    """A view of a new buffer, with room for the largest shape that `shape` can be.

    If that is too much, the longest axis goes outermost, and gets only the room that it needs.
    """
    room, order = list(map(room_for, shape)), list(range(len(shape)))
    bounds = [each if isinstance(each, int) else 1 for each in room]
    if math.prod(bounds) > MAX_RESERVED_ITEMS:
        outermost = bounds.index(max(bounds))
        room[outermost] = shape[outermost]
        order.sort(key=lambda axis: axis != outermost)
    return View(allocate(element, product(room)), 0, tuple(shape), dense_strides(room, order))


def load(base: ir.Value, position: Index) -> ir.Value:
    return emit("memref.load", [base, emit_index(position)], [base.type.element_type]).result


def store(value: ir.Value, base: ir.Value, position: Index) -> None:
    emit("memref.store", [value, base, emit_index(position)])
