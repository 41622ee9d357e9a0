"""The form of an array. Its buffer is passed on and never copied, so aliasing stays NumPy's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mlir import ir

from ngjit.frontend.control.forms import Form, Meeting, Region
from ngjit.frontend.control.variables import IRRELEVANT, Conflict
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.immutable import immutable
from ngjit.ir.index import INT64_MAX, greatest, index_val, is_multiple, least, upper_bound
from ngjit.ir.linear import Index, atom, values_in
from ngjit.ir.operations import emit
from ngjit.ir.types import UINT8, DType, buffer_type, memory_type, real_dtype
from ngjit.ir.view import allocate


@dataclass(eq=False)
class _ChosenBuffer(Buffer):
    write_conflict: Conflict | None = None  # it is read-only on some paths only

    def object_to_write(self, written: Buffer) -> None:
        if written is self and self.write_conflict:
            self.write_conflict.resolve()


class IndexForm(NamedTuple):
    """An extent, a step or an offset."""

    fixed: Index | None
    unit: int  # it is a multiple of this
    limit: int | None  # the greatest that an extent can be, which sizes temporaries

    def flatten(self, index: Index) -> list[ir.Value]:
        return [index_val(index // self.unit).value] if self.fixed is None else []

    def rebuild(self, values: Iterator[ir.Value]) -> Index:
        if self.fixed is not None:
            return self.fixed
        index = atom(next(values)) * self.unit
        return index if self.limit is None else least(greatest(index, 0), self.limit)

    def join(self, other: IndexForm, meeting: Meeting) -> IndexForm:
        limit = self.limit
        if limit is not None and other.limit is not None and other.limit > limit:
            keeps_growing = meeting.is_loop and self.fixed is None
            limit = INT64_MAX if keeps_growing else other.limit
        fixed = self.fixed if self.fixed == other.fixed else None
        return IndexForm(fixed, min(self.unit, other.unit), limit)


@immutable()
class ArrayForm(Form):
    class_: type[TracedArray]  # or that of a record
    dtype: DType
    extents: tuple[IndexForm, ...]
    steps: tuple[IndexForm, ...]
    offset: IndexForm
    buffer: Buffer | None  # if it is the same on every path
    origins: frozenset[Buffer]  # the buffers from outside the operation that it may be
    is_aligned: bool
    writeable: bool
    write_conflict: Conflict | None
    may_be_fresh: bool = field(compare=False)
    original: TracedArray | None = field(compare=False)  # keeps `is` true if nothing differs
    meeting: Meeting = field(compare=False)

    @property
    def _indices(self) -> tuple[IndexForm, ...]:
        return (*self.extents, *self.steps, self.offset)

    def flatten(self, value: Any) -> list[ir.Value]:
        is_absent = value is IRRELEVANT
        indices = [0] * len(self._indices) if is_absent else indices_of(value)
        pairs = zip(self._indices, indices, strict=True)
        flat = [each for form, index in pairs for each in form.flatten(index)]
        if self.buffer is None:
            stored = self.dtype if self.is_aligned else UINT8
            memory = allocate(memory_type(stored), 1) if is_absent else value.buffer.typed(stored)
            type_ = buffer_type(memory_type(stored))
            flat += [
                memory if memory.type == type_ else emit("memref.cast", [memory], [type_]).result
            ]
        return flat

    def rebuild(self, values: Iterator[ir.Value]) -> TracedArray:
        extents, steps = (
            [each.rebuild(values) for each in part] for part in (self.extents, self.steps)
        )
        offset = self.offset.rebuild(values)
        buffer = self.buffer or self._chosen_buffer(next(values))
        array = self.class_(buffer, self.dtype, extents, steps, offset, self.writeable)
        original = self.original
        if original is not None and original.is_same_view(array):
            return original
        self.meeting.stand_for_several(array)
        return array

    def _chosen_buffer(self, memory: ir.Value) -> Buffer:
        may_be = [*self.origins, *([Buffer(memory)] if self.may_be_fresh else [])]
        buffer = _ChosenBuffer(memory, self.is_aligned, may_be, write_conflict=self.write_conflict)
        if self.write_conflict:
            current_graph().write_watchers.append(buffer.object_to_write)
        return buffer

    @property
    def kind(self) -> Any:
        return self.class_, self.dtype, len(self.extents)

    def admits(self, value: Any) -> bool:
        return type(value) is self.class_ and (self.class_, value.dtype, value.ndim) == self.kind

    def join(self, other: ArrayForm, meeting: Meeting) -> Form:
        write_conflict = self.write_conflict or other.write_conflict
        if self.writeable != other.writeable:
            write_conflict = meeting.conflict(
                "is written to, but may be read-only", "Copy the read-only array."
            )
        if [each.fixed for each in self.extents] != [each.fixed for each in other.extents]:
            note = meeting.conflict("has no single shape").reason
            current_graph().lessons.reshaped.setdefault(meeting.site, note)
        is_shared = self.buffer is other.buffer and not write_conflict
        return replace(
            self,
            extents=tuple(
                a.join(b, meeting) for a, b in zip(self.extents, other.extents, strict=True)
            ),
            steps=tuple(a.join(b, meeting) for a, b in zip(self.steps, other.steps, strict=True)),
            offset=self.offset.join(other.offset, meeting),
            buffer=self.buffer if is_shared else None,
            origins=self.origins | other.origins,
            is_aligned=self.is_aligned and other.is_aligned,
            writeable=self.writeable or other.writeable,
            write_conflict=write_conflict,
            may_be_fresh=self.may_be_fresh or other.may_be_fresh,
            original=self.original if self.original is other.original else None,
        )

    def wants_peeling(self, start: Form, last: Form, has_branches: bool) -> bool:
        """Run-time steps are slow, and hide the memory order."""
        if not isinstance(start, ArrayForm):
            return False
        return [step.fixed for step in self.steps] != [step.fixed for step in start.steps]

    def __str__(self) -> str:
        return f"a {len(self.extents)}-d array of {self.dtype}"


def indices_of(array: TracedArray) -> list[Index]:
    steps = [0 if n == 1 else step for n, step in zip(array.extents, array.steps, strict=True)]
    return [*array.extents, *steps, array.offset]


def array_form(array: TracedArray, region: Region, meeting: Meeting) -> ArrayForm:
    size, buffer = real_dtype(array.dtype).itemsize, array.buffer
    current_graph().passed_on[id(array)] = array

    def index_form(index: Index, is_extent: bool) -> IndexForm:
        fixed = index if all(map(region.outlasts, values_in(index))) else None
        if is_extent:
            return IndexForm(fixed, 1, min(upper_bound(index), INT64_MAX))
        return IndexForm(fixed, size if is_multiple(index, size) else 1, None)

    forms = [index_form(index, at < array.ndim) for at, index in enumerate(indices_of(array))]
    candidates = buffer.may_be or [buffer]
    origins = frozenset(each for each in candidates if region.outlasts(each.value))
    is_whole = region.outlasts(buffer.value) and all(each.fixed is not None for each in forms)
    return ArrayForm(
        type(array),
        array.dtype,
        tuple(forms[: array.ndim]),
        tuple(forms[array.ndim : -1]),
        forms[-1],
        buffer if region.outlasts(buffer.value) else None,
        origins,
        buffer.is_aligned,
        array.writeable,
        getattr(buffer, "write_conflict", None),
        may_be_fresh=len(origins) < len(candidates),
        original=array if is_whole else None,
        meeting=meeting,
    )
