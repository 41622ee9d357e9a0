"""`View`: shaped, strided access to a flat buffer, as `memref.reinterpret_cast` spells it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mlir import ir

from ngjit.ir.attributes import COUNTS
from ngjit.ir.index import emit_index, has_varying_size, index_of, upper_bound, varying_size
from ngjit.ir.linear import Index, atom, constant_part, terms_of
from ngjit.ir.operations import body, definer, emit, integers_attribute, producer, segments
from ngjit.ir.types import DYNAMIC, buffer_type

# An array of run-time shape gets room for its largest shape, which keeps its strides constant,
# unless that is more items than this. Pages that are never touched cost nothing.
MAX_RESERVED_ITEMS = 1 << 27


@dataclass(frozen=True)
class View:
    """Item `(i, j, ...)` is `base[offset + i * strides[0] + j * strides[1] + ...]`.

    Offsets and extents may be known only at run time. Strides never are: temporaries are laid
    out for the largest extents that they can have.
    """

    base: ir.Value
    offset: Index
    shape: tuple[Index, ...]
    strides: tuple[int, ...]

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
        layout = ir.StridedLayoutAttr.get(static(self.offset), list(self.strides))
        offsets, sizes = dynamic([self.offset]), dynamic(self.shape)
        return emit(
            "memref.reinterpret_cast",
            [self.base, *offsets, *sizes],
            [ir.MemRefType.get(shape, self.element, layout)],
            operandSegmentSizes=segments([self.base], offsets, sizes, []),
            static_offsets=[static(self.offset)],
            static_sizes=shape,
            static_strides=self.strides,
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
    return View(base, offset, shape, integers_attribute(op, "static_strides"))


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
    row = COUNTS.rows(op, 4).get(base.arg_number) if op.name == "func.func" else None
    return row and atom(body(op).arguments[row[0]]) * row[1] + row[2]  # type: ignore[return-value]


def note_item_count(parameter: ir.Value, count: Index) -> None:
    """Only a count that is linear in one size can be noted, which is all that proofs can use."""
    if len(terms_of(count)) == 1:
        ((size, scale),) = terms_of(count).items()
        if varying_size(size):
            row = parameter.arg_number, size.arg_number, scale, constant_part(count)
            COUNTS.add_row(definer(parameter), *row)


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


def dense_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> tuple[int, ...]:
    """The strides of a gapless array whose axes lie in `order`, outermost first."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def temporary(element: ir.Type, shape: Sequence[Index]) -> View:
    """A view of a new buffer, with room for the largest shape that `shape` can be.

    If that is too much, the longest axis goes outermost, and the buffer is sized at run time.
    So it is if the first axis has a size that varies.
    """
    room = [max(upper_bound(extent), 0) for extent in shape]
    if math.prod(room) <= MAX_RESERVED_ITEMS and not any(map(has_varying_size, shape[:1])):
        return View(allocate(element, math.prod(room)), 0, tuple(shape), dense_strides(room))
    outermost = 0 if math.prod(room) <= MAX_RESERVED_ITEMS else room.index(max(room))
    order = sorted(range(len(shape)), key=lambda axis: axis != outermost)
    strides = dense_strides(room, order)
    return View(allocate(element, shape[order[0]] * strides[order[0]]), 0, tuple(shape), strides)


def load(base: ir.Value, position: Index) -> ir.Value:
    return emit("memref.load", [base, emit_index(position)], [base.type.element_type]).result


def store(value: ir.Value, base: ir.Value, position: Index) -> None:
    emit("memref.store", [value, base, emit_index(position)])
