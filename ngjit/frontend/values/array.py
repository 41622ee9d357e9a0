"""`TracedArray`: like NumPy's own, a dtype, a shape and byte strides over a shared buffer."""

from __future__ import annotations

import functools
import itertools
import operator
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.registry import FUNCTIONS, TEXT
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.words import words_of
from ngjit.ir.casts import Number, Words, convert_to_real, from_memory, from_parts, parts, to_memory
from ngjit.ir.heap.blocks import address_of
from ngjit.ir.index import has_varying_size, is_multiple, lower_bound
from ngjit.ir.linear import Index, dot, product
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import (
    DYNAMIC,
    DType,
    buffer_type,
    dtype_of,
    is_compound,
    memory_type,
    real_dtype,
    refusal_of,
)
from ngjit.ir.view import View, buffer_size, load, store
from ngjit.quiet import accepts

SERIALS = itertools.count()


@dataclass(eq=False)
class Buffer:
    """Storage: a flat memref. One that control flow chose lists the buffers that it `may_be`."""

    value: ir.Value
    is_aligned: bool = True
    may_be: list[Buffer] = field(default_factory=list)
    is_written: bool = False
    is_kept: bool = False  # a run-time container may hold it
    serial: int = field(default_factory=SERIALS.__next__)  # tells which of two was made first

    def typed(self, dtype: DType) -> ir.Value:
        """The memref with the element type in which `dtype` is stored."""
        element = memory_type(dtype)
        if element == self.value.type.element_type:
            return self.value
        size = buffer_size(self.value)
        if size != DYNAMIC:
            size = size * dtype_of(self.value.type).itemsize // dtype_of(element).itemsize
        return emit("ng.retype", [self.value], [buffer_type(element, size)]).result

    def address(self) -> Val:
        """By which the program can tell which buffer control flow chose."""
        return address_of(self.value)

    def may_overlap(self, other: Buffer) -> bool:
        return self is other or bool(self.may_be or other.may_be)


def is_kernel_stride(step: Index) -> bool:
    """Any other, such as that of `a[::k]`, is left to scalar loops or is made a constant."""
    return isinstance(step, int) or has_varying_size(step)


class TracedArray(Traced):
    """`offset` and `steps` are in bytes; they and `extents` may be run-time indices."""

    def __init__(
        self,
        buffer: Buffer,
        dtype: DType,
        extents: Sequence[Index],
        steps: Sequence[Index],
        offset: Index = 0,
        writeable: bool = True,
    ) -> None:
        super().__init__()
        self._buffer, self.dtype, self.offset, self.writeable = buffer, dtype, offset, writeable
        self.extents, self.steps = tuple(extents), tuple(steps)

    @property
    def buffer(self) -> Buffer:
        self.ensure_live()
        return self._buffer

    @property
    def real_type(self) -> type:
        return np.ndarray

    @property
    def item_dtype(self) -> DType:
        """The dtype of an item once it is read: a number is then in native byte order."""
        is_kept = self.dtype.isnative or is_compound(self.dtype)
        return self.dtype if is_kept else self.dtype.newbyteorder()

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(map(as_python_int, self.extents))

    @property
    def size(self) -> Any:
        return as_python_int(product(self.extents))

    def restrided(self, **changes: Any) -> TracedArray:
        """Another view of this buffer; `changes` are arguments of the constructor."""
        names = ("buffer", "dtype", "extents", "steps", "offset", "writeable")
        return TracedArray(**{name: getattr(self, name) for name in names} | changes)

    def transposed(self, axes: Sequence[int]) -> TracedArray:
        return self.restrided(
            extents=[self.extents[axis] for axis in axes], steps=[self.steps[axis] for axis in axes]
        )

    def is_same_view(self, other: TracedArray) -> bool:
        names = ("buffer", "dtype", "extents", "steps", "offset")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def prepare_write(self, subject: str = "assignment destination") -> None:
        if not self.writeable:
            raise ValueError(f"{subject} is read-only")
        if self._overlaps_itself():
            raise UnsupportedError(
                "This writes to an array whose items overlap each other.", "Write to a copy."
            )
        self.buffer.is_written = True
        for notify in self._graph.write_watchers:
            notify(self.buffer)

    def _overlaps_itself(self) -> bool:
        """Is it sure to, as windows and broadcasts do?"""
        axes = zip(self.steps, map(lower_bound, self.extents), strict=True)
        known = sorted((abs(step), n) for step, n in axes if isinstance(step, int) and n > 1)
        reach = self.itemsize
        for step, extent in known:
            if step < reach:
                return 0 not in self.extents
            reach += step * (extent - 1)
        return False

    @property
    def _is_addressable(self) -> bool:
        """Can items be loaded whole, or must they be put together from pieces?"""
        return self.dtype.isnative and self._is_aligned_to(real_dtype(self.dtype).itemsize)

    def _is_aligned_to(self, size: int) -> bool:
        steps = [step for step, extent in zip(self.steps, self.extents, strict=True) if extent != 1]
        is_aligned = all(is_multiple(each, size) for each in (self.offset, *steps))
        return is_aligned and (self.buffer.is_aligned or size == 1)

    @property
    def has_views(self) -> bool:
        """Can array operations reach the items where they lie?"""
        if is_compound(self.dtype):
            return False
        return self._is_addressable and all(map(is_kernel_stride, self.steps))

    def views(self) -> list[View]:
        """The array as IR sees it, if `has_views`: one view, or two for a complex dtype."""
        if is_compound(self.dtype):
            raise refusal_of(self.dtype)
        size, base = real_dtype(self.dtype).itemsize, self.buffer.typed(self.dtype)
        strides = tuple(
            (step if is_kernel_stride(step) else constant_index(step, "A stride")) // size
            for step in self.steps
        )
        return [
            View(base, self.offset // size + part, self.extents, strides)
            for part in range(self.itemsize // size)
        ]

    def _part_addresses(self, position: Sequence[Index]) -> list[Index]:
        steps = [0 if n == 1 else step for step, n in zip(self.steps, self.extents, strict=True)]
        start = self.offset + dot(position, steps)
        return [start + at for at in range(0, self.itemsize, real_dtype(self.dtype).itemsize)]

    def _pieces(self) -> tuple[DType, list[tuple[int, int]]]:
        """A real item's widest aligned pieces: each one's number, and how many bits up it is."""
        size = width = real_dtype(self.dtype).itemsize
        while width > 1 and not (self.dtype.isnative and self._is_aligned_to(width)):
            width //= 2
        places = range(0, 8 * size, 8 * width)
        is_little = self.dtype.isnative == (sys.byteorder == "little")
        return np.dtype(f"u{width}"), list(enumerate(places if is_little else reversed(places)))

    def _words(self) -> Iterator[TracedArray]:
        for offset, dtype in words_of(self.dtype):
            yield self.restrided(dtype=dtype, offset=self.offset + offset)

    def read(self, position: Sequence[Index]) -> Number:
        """The item at a position that is known to be in range."""
        if is_compound(self.dtype):
            return Words([parts(each.read(position))[0] for each in self._words()], self.dtype)
        dtype, addresses = real_dtype(self.item_dtype), self._part_addresses(position)
        if self._is_addressable:
            base = self.buffer.typed(dtype)
            items = [load(base, address // dtype.itemsize) for address in addresses]
            return from_parts([from_memory(item, dtype) for item in items])
        (piece, shifts), bits = self._pieces(), np.dtype(f"u{dtype.itemsize}")
        base = self.buffer.typed(piece)

        def assemble(address: Index) -> Val:
            pieces = (
                convert_to_real(Val(load(base, address // piece.itemsize + at), piece), bits)
                << shift
                for at, shift in shifts
            )
            return functools.reduce(operator.or_, pieces).bitcast(dtype)

        return from_parts([assemble(address) for address in addresses])

    def write(self, position: Sequence[Index], item: Number) -> None:
        """Store an item of `item_dtype` at a position that is known to be in range."""
        self.prepare_write()
        if isinstance(item, Words):
            for view, word in zip(self._words(), item.words, strict=True):
                view.write(position, word)
            return
        for part, address in zip(parts(item), self._part_addresses(position), strict=True):
            if self._is_addressable:
                base = self.buffer.typed(part.dtype)
                store(to_memory(part), base, address // part.dtype.itemsize)
                continue
            (piece, shifts), bits = (
                self._pieces(),
                part.bitcast(np.dtype(f"u{part.dtype.itemsize}")),
            )
            base, first = self.buffer.typed(piece), address // piece.itemsize
            for at, shift in shifts:
                store(convert_to_real(bits >> shift, piece).value, base, first + at)

    def item_at(self, position: Sequence[Index]) -> Any:
        """What the user gets for a position that is known to be in range."""
        if not is_compound(self.dtype):
            return TracedScalar(self.read(position))
        layout = self.dtype, (), (), self._part_addresses(position)[0], self.writeable
        if self.dtype.names is None:
            return FUNCTIONS[TEXT](TracedArray(self.buffer, *layout))
        return TracedRecord(self.buffer, *layout)

    def only_item(self) -> Any:
        """The item of an array of size one."""
        if constant_index(product(self.extents), "The size of this array") != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self.item_at([0] * self.ndim)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return constant_index(self.extents[0], "The length of this array")

    def __iter__(self) -> Iterator[Any]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return (self[index] for index in range(len(self)))

    def __contains__(self, item: object) -> bool:
        return bool((self == item).any())

    def __bool__(self) -> bool:
        size = constant_index(product(self.extents), "The size of this array")
        if not size and accepts(bool, np.empty(0)):
            return False
        if size != 1:
            raise ValueError(
                "The truth value of an array with more than one element is ambiguous. "
                "Use a.any() or a.all()"
            )
        return bool(self.only_item())

    def __index__(self) -> int:
        if self.ndim:
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(self.only_item())

    def __float__(self) -> float:
        if self.ndim:
            raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
        return float(self.only_item())

    def __repr__(self) -> str:
        if self.is_live:
            raise UnsupportedError(
                "An array is turned into text before its items are known.",
                "Give the text straight to print or to an exception, or return the array.",
            )
        return f"<traced array {self.extents} of {self.dtype}>"


class TracedRecord(TracedArray):
    """An item of a structured array. Like `np.void`, it is a view of the array's memory."""

    @property
    def real_type(self) -> type:
        return np.void

    def __len__(self) -> int:
        return len(self.dtype.names or ())

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def __iter__(self) -> Iterator[Any]:
        return (self[name] for name in self.dtype.names or ())

    def __contains__(self, item: object) -> bool:
        return any(each == item for each in self)

    def __bool__(self) -> bool:
        raise refusal_of(self.dtype)
