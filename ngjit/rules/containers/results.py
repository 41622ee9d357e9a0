"""How containers leave a call: Python inherits the heap, and reads them out of it afterward.

So a container that was stored in an outside object is found as it was when the call failed.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ngjit.contract.signature import HostCall, ParameterObject, Rebuilt, Result, TupleOf
from ngjit.frontend.control.array_forms import indices_of
from ngjit.frontend.control.forms import Fixed, Form
from ngjit.frontend.control.merging import TreeForm
from ngjit.frontend.control.messages import Deferred
from ngjit.frontend.control.scalar_forms import ScalarForm
from ngjit.frontend.control.variants.forms import VariantForm
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.arrays import object_result, scalar_result
from ngjit.frontend.results.views import view_of
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.ir.heap.blocks import COUNT, FLAG_BITS, HEIR, PLACE, SIZE, TABLE, WORD_BYTES
from ngjit.ir.types import BOOL, INT32, DType, real_dtype
from ngjit.ir.view import store
from ngjit.rules.containers.items import HeldArray, Layout
from ngjit.rules.containers.memory import current_heap
from ngjit.rules.containers.types import ContainerForm, ContainerType, TracedContainer
from ngjit.rules.host.cells import fill_cell, new_cell
from ngjit.rules.host.words import Words, array_at, object_in, read_word, write_word
from ngjit.rules.strings.text import TextForm, decoded

Array = np.ndarray[Any, Any]
_HEADER_BYTES = -PLACE * WORD_BYTES


@functools.cache
def _free() -> Any:
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


def words_at(address: int, count: int) -> Array:
    return array_at(address, (count,), np.dtype(np.int64))


class _Block:
    """A block that arrays have taken over from the heap."""

    def __init__(self, address: int, size: int) -> None:
        self._start, self._free = address - _HEADER_BYTES, _free()
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}

    def __del__(self) -> None:
        self._free(self._start)


class Estate:
    """What is left of one call's heap. Each container and each array in it is built once."""

    def __init__(self) -> None:
        self.state, self._free = (ctypes.c_int64 * 2)(), _free()
        self.layouts: dict[ContainerType, Layout] = {}
        self.bases: dict[int, tuple[Array, int]] = {}
        """For a buffer's address: an array over it, and how many bytes in that one starts."""
        self._unfilled: list[Callable[[], None]] = []
        self._adopted: list[tuple[Array, Sequence[Any], ContainerType | None]] = []

    def in_turn(self, fill: Callable[[], None]) -> None:
        """Fill an object after the one being filled: a chain may be too long for recursion."""
        self._unfilled.append(fill)
        if len(self._unfilled) == 1:
            for each in self._unfilled:
                each()
            self._unfilled.clear()

    def adopt(self, column: Array, owners: Sequence[Any], type_: ContainerType | None) -> None:
        """Keep a column of an outside list, with the lists or the arrays whose addresses it has."""
        self._adopted.append((column, owners, type_))

    @functools.cached_property
    def built(self) -> dict[Any, Any]:
        """Containers by address, and arrays by address and layout; at first, the outside ones."""
        built: dict[Any, Any] = {}
        for column, owners, type_ in (each for each in self._adopted if len(each[1])):
            if type_ is not None:
                built.update(zip(column.tolist(), owners, strict=True))
                continue
            for address, array in zip(column.tolist(), owners, strict=True):
                self.bases[address] = array, 0
                built[array.dtype, address, _layout_of(array, 0)] = array
        return built

    def write_back(self, types: Sequence[ContainerType]) -> None:
        """Give the outside lists of these types the items that the program left in them."""
        for column, _, type_ in self._adopted:
            if type_ is not None and type_ in types and type_.settled("is_changed"):
                for address in column.tolist():
                    type_.class_.rebuilt_(type_, address, self)

    def __del__(self) -> None:
        for block in self._table().tolist():
            self._free(block - _HEADER_BYTES)
        self._free(self.state[TABLE])

    def _table(self) -> Array:
        return words_at(self.state[TABLE], self.state[COUNT])

    @functools.cached_property
    def blocks(self) -> set[int]:
        return set(self._table().tolist())

    def holds(self, address: int) -> bool:
        """Is it that of a block, or of an array in an outside list?"""
        outside = (column for column, owners, type_ in self._adopted if len(owners) and not type_)
        return address in self.blocks or any(address in column for column in outside)

    def container(self, type_: ContainerType, address: int) -> Any:
        if address not in self.built:
            type_.class_.rebuilt_(type_, address, self)
        return self.built[address]

    def items(self, type_: ContainerType, address: int, start: int, count: int) -> list[Any]:
        """Those in some rows of a block."""
        if not count:
            return []
        layout = self.layouts[type_.root]
        rows = words_at(address, (start + count) * layout.width).reshape(-1, layout.width)[start:]
        places = (layout.places[at] for at in range(len(layout.dtypes)))
        columns = (
            rows[:, word] >> bit & 1 if dtype == BOOL else rows[:, word]
            for dtype, (word, bit) in zip(layout.dtypes, places, strict=True)
        )
        return self._decoded(layout.form, columns, np.arange(count))

    def _decoded(self, form: Form, columns: Iterator[Array], rows: Array) -> list[Any]:
        """`form.rebuild`, for many rows at once."""
        if isinstance(form, ScalarForm):
            return _scalars(form, _numbers(form.dtype, columns)[rows])
        if isinstance(form, TreeForm):
            leaves = [self._decoded(leaf, columns, rows) for leaf in form.leaves]
            tuples = zip(*leaves, strict=True) if leaves else [()] * len(rows)
            is_plain = form.type_ is tuple
            return list(tuples) if is_plain else [tuple.__new__(form.type_, x) for x in tuples]
        if isinstance(form, VariantForm):
            return self._decoded_arms(form, columns, rows)
        if isinstance(form, ContainerForm):
            return [self.container(form.type_, each) for each in next(columns)[rows].tolist()]
        if isinstance(form, HeldArray):
            addresses = next(columns)[rows].tolist()
            layout = [
                (next(columns)[rows] * n.unit).tolist()
                if n.fixed is None
                else [n.fixed] * len(rows)
                for n in form.layout
            ]
            build = functools.partial(self.array, form.dtype, form.writeable)
            arrays = list(map(build, addresses, *layout))
            return arrays if form.class_ is TracedArray else [each[()] for each in arrays]
        if isinstance(form, TextForm):
            codes = self._decoded(
                ScalarForm(INT32, False) if form.is_character else form.array, columns, rows
            )
            return [decoded(form.class_, each) for each in codes]
        assert isinstance(form, Fixed)
        return [form.value] * len(rows)

    def _decoded_arms(self, form: VariantForm, columns: Iterator[Array], rows: Array) -> list[Any]:
        flags = [next(columns)[rows] != 0 for _ in form.arms[:-1]]
        flags.append(~np.logical_or.reduce(flags))
        numbers = {dtype: _numbers(dtype, columns) for dtype in form.dtypes}
        items = [None] * len(rows)
        for arm, is_real in zip(form.arms, flags, strict=True):
            if isinstance(arm, ScalarForm):
                values = _scalars(arm, numbers[arm.dtype][rows[is_real]])
            else:
                values = self._decoded(arm, columns, rows[is_real])
            for at, value in zip(np.flatnonzero(is_real).tolist(), values, strict=True):
                items[at] = value
        return items

    def array(self, dtype: DType, writeable: bool, address: int, *layout: int) -> Array:
        ndim = len(layout) // 2
        key = dtype, address, _canonical(layout[:ndim], layout[ndim:-1], layout[-1], writeable)
        if key not in self.built:
            self.built[key] = self._new_array(dtype, writeable, address, layout)
        array: Array = self.built[key]
        return array

    def _new_array(
        self, dtype: DType, writeable: bool, address: int, layout: Sequence[int]
    ) -> Array:
        *axes, offset = layout
        shape, steps = tuple(axes[: len(axes) // 2]), tuple(axes[len(axes) // 2 :])
        if address not in self.bases:
            view = array_at(address + offset, shape, dtype, steps)
            if address not in self.blocks:  # it is a constant, or a result of its own
                return view.copy("K")
            size = read_word(address, SIZE) >> FLAG_BITS
            if view.flags.forc and view.nbytes == size:
                self.bases[address] = view.copy("K"), 0
            else:
                self._table()[read_word(address, PLACE)] = _HEADER_BYTES  # which frees nothing
                self.bases[address] = np.asarray(_Block(address, size)), 0
        base, start = self.bases[address]
        if base.dtype == dtype and _layout_of(base, start) == _canonical(
            shape, steps, offset, writeable
        ):
            return base
        array: Array = view_of(dtype, writeable, base, offset - start, *axes)
        return array


def _canonical(shape: Any, steps: Any, offset: int, writeable: bool) -> tuple[Any, ...]:
    """A step that is never taken does not count."""
    taken = tuple(
        step if n > 1 and 0 not in shape else 0 for n, step in zip(shape, steps, strict=True)
    )
    return tuple(shape), taken, offset, writeable


def _layout_of(array: Array, offset: int) -> tuple[Any, ...]:
    return _canonical(array.shape, array.strides, offset, array.flags.writeable)


def _numbers(dtype: DType, columns: Iterator[Array]) -> Array:
    bits = f"u{real_dtype(dtype).itemsize}"
    parts = [next(columns).astype(bits) for _ in range(1 + (dtype.kind == "c"))]
    return np.stack(parts, axis=1).view(dtype)[:, 0]


def _scalars(form: ScalarForm, numbers: Array) -> list[Any]:
    return numbers.tolist() if form.is_python else list(numbers)


class _Layouts:
    """They are known only once all is traced."""

    def __init__(self) -> None:
        self.of_types: dict[ContainerType, Layout] = {}
        current_graph().final_checks.append(self._settle)

    def _settle(self) -> None:
        types = {each.root for each in current_graph().lessons.containers.values()}
        self.of_types |= {each: Layout(each.settled("item")) for each in types}


class Bequest:
    """One for each attempt at a trace whose heap Python inherits."""

    def __init__(self) -> None:
        graph = current_graph()
        self.cell = new_cell()
        self.holder = ParameterObject(len(graph.parameters) - 1)

    def estate(self) -> Result:
        """Have the program leave its heap to an estate, and give that."""
        words, layouts = Words([self.cell]), current_graph().own(_Layouts).of_types
        slot, state = words.add(self.cell.value), words.add_result()

        def inherit(at: int) -> None:
            write_word(at, state, ctypes.addressof(estate_in(read_word(at, slot)).state))

        call = HostCall("returning a list", inherit, may_raise=False, is_repeatable=True)
        store(words.emit(call)[state], current_heap().headers, HEIR)
        members = current_inputs().arrays.members if current_heap().holds_arrays else {}
        inputs = tuple(
            TupleOf((object_result(each.source), scalar_result(as_python_int(each.traced.offset))))
            for each, *_ in members.values()
        )
        return Rebuilt(functools.partial(_prepared, layouts), (self.holder, *inputs))


def estate_in(cell: int) -> Estate:
    if not read_word(cell, 0) or object_in(cell) is None:
        fill_cell(cell, Estate())
    estate: Estate = object_in(cell)
    return estate


def _prepared(layouts: Any, cell: Array, *inputs: tuple[Array, int]) -> Estate:
    estate: Estate = cell[0]
    estate.layouts = layouts
    for array, start in inputs:
        estate.bases[array.__array_interface__["data"][0] - start] = array, start
    return estate


def container_result(container: TracedContainer) -> Result:
    address = scalar_result(TracedScalar(container.address_(), is_python=True))
    estate = current_graph().own(Bequest).estate()
    return Rebuilt(functools.partial(_container, container.type_), (estate, address))


def _container(type_: ContainerType, estate: Estate, address: int) -> Any:
    return estate.container(type_, address) if address else None  # as in an arm that is not real


def shown(container: TracedContainer) -> Deferred:
    """A copy for a host call to print, made while the program still has its heap."""
    layouts, type_ = current_graph().own(_Layouts), container.type_

    def copy(address: int) -> Any:
        visitor = Estate()
        visitor.layouts = layouts.of_types
        return visitor.container(type_, address)

    return Deferred(copy, (TracedScalar(container.address_(), is_python=True),), {})


def shared_array(array: TracedArray, result: Result) -> Result:
    """If the array lies in a block, it must be built with the containers that may hold it."""
    if not current_heap().holds_arrays or array.buffer in current_inputs().arrays.members:
        return result
    address = TracedScalar(array.buffer.address(), is_python=True)
    numbers = map(scalar_result, [address, *map(as_python_int, indices_of(array))])
    parts = (current_graph().own(Bequest).estate(), result, *numbers)
    return Rebuilt(functools.partial(_shared_array, array.dtype, array.writeable), parts)


def _shared_array(
    dtype: DType, writeable: bool, estate: Estate, copy: Any, address: int, *layout: int
) -> Any:
    is_held = copy is not None and estate.holds(address)
    return estate.array(dtype, writeable, address, *layout) if is_held else copy
