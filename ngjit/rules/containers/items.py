"""The form of a container's items, and how an item of that form lies in a row of words.

These forms hold no IR, so they last from one attempt at a trace to the next.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mlir import ir

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.control.array_forms import IndexForm, indices_of
from ngjit.frontend.control.forms import Fixed, Form, Meeting
from ngjit.frontend.control.merging import ABSENT, TreeForm, is_conflict, join
from ngjit.frontend.control.scalar_forms import ScalarForm, scalar_form
from ngjit.frontend.control.sites import Site
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.control.variants.forms import VariantForm, arm_forms
from ngjit.frontend.outside.contents import is_named_tuple
from ngjit.frontend.outside.input_arrays import possible_buffers
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.creations import promote, promote_instance
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.describe import is_lasting
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import Variant, possible_values
from ngjit.immutable import immutable
from ngjit.ir.casts import from_word, to_word
from ngjit.ir.heap.blocks import block_at, keep
from ngjit.ir.index import INT64_MAX, index_val, is_multiple, upper_bound
from ngjit.ir.linear import Index
from ngjit.ir.scalar import Val
from ngjit.ir.types import BOOL, INT64, DType, buffer_type, memory_type, real_dtype
from ngjit.rules.containers.memory import Row, current_heap

FLAGS_PER_WORD = 32


def _meeting() -> Meeting:
    return Meeting("An item", Site(*(user_line() or ("", 0)), -1), True, lambda: True)


@immutable()
class HeldArray(Form):
    """An array in a container: the address of its buffer, and whatever of its layout varies."""

    dtype: DType
    writeable: bool
    layout: tuple[IndexForm, ...]  # the extents, the steps and the offset
    class_: type[TracedArray] = TracedArray  # or that of a record

    @property
    def ndim(self) -> int:
        return len(self.layout) // 2

    @property
    def kind(self) -> Any:
        return self.class_, self.dtype, self.ndim, self.writeable

    def admits(self, value: Any) -> bool:
        is_array = type(value) is self.class_
        return is_array and (self.class_, value.dtype, value.ndim, value.writeable) == self.kind

    def join(self, other: HeldArray, meeting: Meeting) -> Form:
        pairs = zip(self.layout, other.layout, strict=True)
        return replace(self, layout=tuple(a.join(b, meeting) for a, b in pairs))

    def flatten(self, value: Any) -> list[ir.Value]:
        is_absent = value is IRRELEVANT
        indices = [0] * len(self.layout) if is_absent else indices_of(value)
        pairs = zip(self.layout, indices, strict=True)
        address = index_val(0) if is_absent else _kept(value.buffer)
        return [address.value, *(each for form, index in pairs for each in form.flatten(index))]

    def rebuild(self, values: Iterator[ir.Value]) -> TracedArray:
        heap, type_ = current_heap(), buffer_type(memory_type(self.dtype))
        buffer = Buffer(block_at(heap.arrays, Val(next(values)), type_), may_be=[heap.kept])
        *axes, offset = (each.rebuild(values) for each in self.layout)
        extents, steps = axes[: self.ndim], axes[self.ndim :]
        array = self.class_(buffer, self.dtype, extents, steps, offset, self.writeable)
        current_graph().merged[id(array)] = array, _UnknownIdentity()
        return array

    def __str__(self) -> str:
        return f"a {self.ndim}-d array of {self.dtype}"


class _UnknownIdentity:
    def resolve(self) -> None:
        raise UnsupportedError(
            "`is` cannot tell which array this item of a list is.",
            "Compare positions in the list instead.",
        )


def _kept(buffer: Buffer) -> Val:
    heap, inputs = current_heap(), current_inputs().arrays.members
    heap.holds_arrays = True
    for each in possible_buffers(buffer):
        each.is_kept = True
        if each in inputs and each not in heap.kept.may_be:
            heap.kept.may_be.append(each)
            current_inputs().arrays.flags_matter = True
    return keep(heap.arrays, buffer.value)


def _held_array(array: TracedArray) -> HeldArray:
    if not array.buffer.is_aligned:
        raise UnsupportedError("A run-time list cannot hold an unaligned array.", "Append a copy.")
    size = real_dtype(array.dtype).itemsize

    def index_form(at: int, index: Index) -> IndexForm:
        fixed = index if isinstance(index, int) else None
        if at < array.ndim:
            return IndexForm(fixed, 1, min(upper_bound(index), INT64_MAX))
        return IndexForm(fixed, size if is_multiple(index, size) else 1, None)

    layout = (index_form(*each) for each in enumerate(indices_of(array)))
    return HeldArray(array.dtype, array.writeable, tuple(layout), type(array))


def item_form(value: Any) -> Form:
    if type(value) is Variant:
        return functools.reduce(joined, map(item_form, possible_values(value)))
    if isinstance(value, Container):
        form: Form = value.form_(is_fixed=False)
        return form
    if isinstance(value, TracedArray):
        return _held_array(value)
    if number := scalar_form(value, None):
        return replace(number, fixed=None)
    if type(value) is tuple or is_named_tuple(value):
        leaves, keys = tuple(map(item_form, value)), tuple(range(len(value)))
        return TreeForm(type(value), keys, leaves, (), _meeting(), is_fixed=False)
    if is_lasting(value):
        return Fixed(value)
    promote(value)
    promote_instance(value)
    raise UnsupportedError(
        f"A container whose contents are known only at run time cannot hold this "
        f"{value.__class__.__name__}.",
        "It can hold numbers, arrays, containers, and objects that the function makes.",
    )


def joined(left: Form, right: Form) -> Form:
    form = join(left, right, _meeting())
    if is_conflict(form):
        raise UnsupportedError(
            "The items of this container have too many different types or texts.",
            "Number the kinds of item, and store the number.",
        )
    return form


def parts_of(form: Form) -> Iterator[Form]:
    """The forms of the numbers, arrays, constants and containers that an item may be made of."""
    if isinstance(form, TreeForm | VariantForm):
        for each in form.leaves if isinstance(form, TreeForm) else arm_forms(form):
            yield from parts_of(each)
    elif form != ABSENT:
        yield form


class Layout:
    """Each of a form's SSA values has a word, but for flags, which share the last words."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.dtypes = [Val(each).dtype for each in form.flatten(IRRELEVANT)]
        flags = [at for at, dtype in enumerate(self.dtypes) if dtype == BOOL]
        others = [at for at, dtype in enumerate(self.dtypes) if dtype != BOOL]
        self.places: dict[int, tuple[int, int]] = {at: (word, 0) for word, at in enumerate(others)}
        """For each value, its word and its first bit."""
        self.places |= {
            at: divmod(len(others) * FLAGS_PER_WORD + n, FLAGS_PER_WORD)
            for n, at in enumerate(flags)
        }
        self.width = max((word for word, _ in self.places.values()), default=0) + 1
        self.holds_addresses = not all(map(_is_plain, parts_of(form)))

    def encode(self, item: Any) -> Row:
        words = [index_val(0) for _ in range(self.width)]
        for at, value in enumerate(self.form.flatten(item)):
            (word, bit), bits = self.places[at], Val(to_word(Val(value)), INT64)
            words[word] = words[word] | bits << bit if bit else bits
        return tuple(map(TracedScalar, words))

    def decode(self, row: Row) -> Any:
        def value(at: int, dtype: DType) -> ir.Value:
            word, bit = self.places[at]
            bits: Any = row[word].number
            is_flag = dtype == BOOL
            return ((bits & 1 << bit).differs(0) if is_flag else from_word(bits.value, dtype)).value

        return self.form.rebuild(value(*each) for each in enumerate(self.dtypes))


def _is_plain(form: Form) -> bool:
    return isinstance(form, Fixed | ScalarForm) or getattr(form, "is_character", False)
