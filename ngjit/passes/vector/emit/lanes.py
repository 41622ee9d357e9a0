"""A kernel's strided loads and stores: shuffles where those are faster, else `masked_memory`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.immutable import immutable
from ngjit.ir.control import branch
from ngjit.ir.index import emit_index, index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, minimum, number_attribute, splat, typed_constant
from ngjit.ir.stock.affine import affine_load, affine_store
from ngjit.ir.stock.pointers import pointer_type
from ngjit.ir.stock.vector import (
    concatenated,
    flags,
    items_of,
    lane,
    picked,
    ramp,
    shuffle,
    transposed,
    vector_of,
)
from ngjit.ir.types import INT32, index_type, integer_type, with_lanes
from ngjit.ir.view import item_bytes, load
from ngjit.passes.vector.masked_memory import Mask, load_lanes, store_lanes, strided_offsets
from ngjit.passes.vector.schedule.streaming import LINE_BYTES
from ngjit.passes.vector.schedule.vector_axis import MAX_SHUFFLED_STRIDE
from ngjit.target import Target

MAX_SINGLY_LOADED_LANES = 16  # more would cost too much compile time


def address_of(base: ir.Value) -> Index:
    return atom(emit("memref.extract_aligned_pointer_as_index", [base], [index_type()]).result)


@immutable()
class Lanes:
    """`width` lanes, of which the first `active` hold items and the rest load as zero."""

    width: int
    active: Index
    target: Target

    @property
    def is_full(self) -> bool:
        return self.active == self.width

    def mask(self) -> Mask:
        if self.is_full:
            return None
        count = minimum(index_val(self.active), self.width).cast("trunci", INT32)
        return Val(ramp(self.width, bits=32)) < Val(splat(count.value, self.width))

    def _short_count(self) -> int:
        """How many items a shorter vector should move, where masks would be slow; else 0."""
        return self.active if isinstance(self.active, int) and not self.target.has_fast_masks else 0

    def load(self, base: ir.Value, position: Index, stride: Index) -> ir.Value:
        element = base.type.element_type
        most = min(MAX_SHUFFLED_STRIDE, self.width)
        if self.is_full and isinstance(stride, int) and abs(stride) <= most:
            return self._load_shuffled(base, position, stride)
        if stride != 1:
            return self.gather(base, position, strided_offsets(self.width, stride).value)
        if count := self._short_count():
            items = affine_load(base, position, with_lanes(element, count))
            picks = [min(at, count) for at in range(self.width)]
            return shuffle(items, typed_constant(0, items.type), picks)
        return load_lanes(base, position, None, self.width, self.mask())

    def _load_shuffled(self, base: ir.Value, position: Index, stride: int) -> ir.Value:
        """Vectors that cover the items; the last one steps back to end on the last item."""
        type_, width = with_lanes(base.type.element_type, self.width), self.width
        span = (width - 1) * abs(stride) + 1
        lowest = min(0, (width - 1) * stride)
        starts = [min(start, span - width) for start in range(0, span, width)]
        parts = [affine_load(base, position + lowest + start, type_) for start in starts]
        places = [at * stride - lowest for at in range(width)]
        picks = [(place // width, place - starts[place // width]) for place in places]
        return parts[0] if stride == 1 else picked(parts, picks)

    def prefetch(self, base: ir.Value, position: Index, is_write: bool) -> None:
        """It may lie beyond the buffer, since a prefetch cannot fail."""
        into_first_cache = number_attribute(3, integer_type(32))
        for start in range(0, self.width, SCRATCH_ALIGNMENT // item_bytes(base)):
            operands = [base, emit_index(position + start)]
            emit(
                "memref.prefetch",
                operands,
                isWrite=is_write,
                localityHint=into_first_cache,
                isDataCache=True,
            )

    def gather(self, base: ir.Value, position: Index, offsets: ir.Value) -> ir.Value:
        if self.is_full and self.target.has_slow_gathers and self.width <= MAX_SINGLY_LOADED_LANES:
            places = (position + atom(each) for each in items_of(offsets))
            return vector_of([load(base, each) for each in places])
        return load_lanes(base, position, Val(offsets), self.width, self.mask())

    def load_rows(
        self, base: ir.Value, position: Index, stride: Index, rows: int
    ) -> list[ir.Value]:
        """The loads at `position`, `position + 1`, ..., read the other way round and transposed."""
        type_ = with_lanes(base.type.element_type, rows)
        columns = [affine_load(base, position + at * stride, type_) for at in range(self.width)]
        return transposed([concatenated(columns[row::rows]) for row in range(rows)])

    def store(self, value: ir.Value, base: ir.Value, position: Index, stride: Index) -> None:
        if self.is_full and stride == 1:
            affine_store(value, base, position)
        elif self.is_full and stride == -1:
            backwards = shuffle(value, value, range(self.width)[::-1])
            affine_store(backwards, base, position - (self.width - 1))
        elif (
            self.is_full
            and self.target.has_fast_masks
            and stride in range(2, MAX_SHUFFLED_STRIDE + 1)
        ):
            assert isinstance(stride, int)
            self._store_shuffled(value, base, position, stride)
        elif stride != 1:
            store_lanes(
                Val(value), base, position, strided_offsets(self.width, stride), self.mask()
            )
        elif self._short_count() == 1:  # LLVM 22 aborts on a shuffle of selects to one lane
            affine_store(lane(value, 0), base, position)
        elif count := self._short_count():
            affine_store(shuffle(value, value, range(count)), base, position)
        else:
            store_lanes(Val(value), base, position, None, self.mask())

    def _store_shuffled(
        self, value: ir.Value, base: ir.Value, position: Index, stride: int
    ) -> None:
        """Vectors that cover the items, under masks that leave out the gaps between them."""
        for start in range(0, (self.width - 1) * stride + 1, self.width):
            places = range(start, start + self.width)
            spread = shuffle(value, value, [place // stride for place in places])
            mask = Val(flags([place % stride == 0 for place in places]))
            store_lanes(Val(spread), base, position + start, None, mask)

    def stream(self, value: ir.Value, base: ir.Value, position: Index, start: Index) -> None:
        """A store past the caches, if its address is aligned. The buffer is at `start`."""
        address = index_val(start + position * item_bytes(base))

        boundary = math.gcd(LINE_BYTES, self.width * item_bytes(base))

        def past_the_caches() -> list[ir.Value]:
            pointer = emit("llvm.inttoptr", [address.value], [pointer_type()]).result
            # It is volatile, or LLVM would merge it with the other.
            marks = dict.fromkeys(("nontemporal", "volatile_"), ir.UnitAttr.get())
            alignment = number_attribute(boundary, integer_type(64))
            emit("llvm.store", [value, pointer], alignment=alignment, **marks)
            return []

        def as_usual() -> list[ir.Value]:
            store_lanes(Val(value), base, position, None, None)
            return []

        branch((address & boundary - 1).equals(0), [], past_the_caches, as_usual)

    def store_interleaved(
        self, values: Sequence[ir.Value], base: ir.Value, position: Index
    ) -> None:
        """The first lane of every value, then the second of every value, and so on."""
        for start in range(0, len(values) * self.width, self.width):
            picks = [divmod(at, len(values))[::-1] for at in range(start, start + self.width)]
            affine_store(picked(values, picks), base, position + start)
