"""Outside containers as data: read into the heap as the call starts, and written back as it ends.

A list that is only appended to is never read. Its new items are collected in a list of their own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from mlir import ir
from numpy.lib.array_utils import byte_bounds

from ngjit.contract.signature import HostCall, ObjectAt, Rebuilt, Result, Satisfies, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.input_arrays import possible_buffers
from ngjit.frontend.outside.inputs import Known, current_inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.creations import Outside
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, as_index, as_python_int
from ngjit.frontend.values.variant import Arm, on_each_outer_arm, variant_of
from ngjit.ir.heap.blocks import block_at, new_pool
from ngjit.ir.index import greatest, least
from ngjit.ir.linear import Index
from ngjit.ir.logic.flags import any_flag, negation
from ngjit.ir.operations import definer
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64, DType, buffer_type, integer_type, memory_type, real_dtype
from ngjit.rules.containers import survey
from ngjit.rules.containers.deques import TracedDeque
from ngjit.rules.containers.hashed.dicts import TracedDefaultDict
from ngjit.rules.containers.hashed.functions import HASHED
from ngjit.rules.containers.hashed.sets import TracedSet
from ngjit.rules.containers.lists import TracedList
from ngjit.rules.containers.memory import MAX_LENGTH, current_heap
from ngjit.rules.containers.results import Bequest, Estate, estate_in
from ngjit.rules.containers.sequences import TracedSequence, each_position
from ngjit.rules.containers.survey import Facts, Kind, Survey
from ngjit.rules.containers.types import ContainerType, type_at
from ngjit.rules.host.words import Words, read_word, write_word

Reader = Callable[[Index], Any]
_CLASSES: dict[type, Any] = {each.real_type: each for each in (TracedList, TracedDeque, *HASHED)}


class _Effect(Container):
    """A change to an outside list. Building its result carries the change out."""

    real_type = list

    def __init__(self, result: Callable[[], Result], model: TracedSequence) -> None:
        self.result_, self.shared_array_ = result, model.shared_array_  # type: ignore[method-assign]


class _Columns:
    """Emits the code that builds a list from `survey.columns`, which it takes in the same order."""

    def __init__(self, addresses: Sequence[ir.Value], creation: Hashable) -> None:
        self._addresses, self._creation, self._pool = enumerate(addresses), creation, new_pool()
        self.types: dict[int, ContainerType] = {}  # of lists, by the column of their addresses
        self.has_arrays = False

    def _next(self, dtype: DType = INT64) -> tuple[int, TracedArray]:
        number, address = next(self._addresses)
        memory = block_at(self._pool, Val(address), buffer_type(memory_type(dtype)))
        return number, TracedArray(Buffer(memory), dtype, [MAX_LENGTH], [dtype.itemsize])

    def reader(self, known: Survey) -> Reader:
        if len(known) == 1:
            return self._of_kind(*next(iter(known.items())))
        (_, tags), (_, places) = self._next(), self._next()
        readers = [self._of_kind(*each) for each in known.items()]

        def read(at: Index) -> Any:
            tag: Any = tags.read([at])
            flags = [tag.equals(number) for number in range(len(readers) - 1)]
            arms = map(Arm, [*flags, negation(any_flag(flags))], range(len(readers)))
            place = _index(places, at)
            return on_each_outer_arm(lambda arm: readers[arm](place), variant_of(list(arms)))

        return read

    def _of_kind(self, kind: Kind, facts: Facts) -> Reader:
        if kind.type_ in survey.CONTAINERS:
            return self._of_containers(kind, facts)
        if kind.type_ is np.ndarray:
            return self._of_arrays(kind, facts)
        if (dtype := survey.number_dtype(kind.type_)) is not None:
            _, numbers = self._next(dtype)
            return lambda at: TracedScalar(numbers.read([at]), kind.type_ in PYTHON_DTYPES)
        if issubclass(kind.type_, tuple):
            places = list(map(self.reader, facts.parts))
            return lambda at: tuple.__new__(kind.type_, [read(at) for read in places])
        return lambda at: None

    def _of_arrays(self, kind: Kind, facts: Facts) -> Reader:
        (_, addresses), (_, layouts) = self._next(), self._next()
        dtype, ndim, writeable, _ = kind.detail
        unit, heap = real_dtype(dtype).itemsize, current_heap()
        self.has_arrays = heap.holds_arrays = True

        def size(at: Index, axis: int) -> Index:
            if (known := facts.sizes[axis]) is not None:
                return known
            found = _index(layouts, at * (2 * ndim) + axis)
            return least(greatest(found, 0), MAX_LENGTH) if axis < ndim else found // unit * unit

        def read(at: Index) -> TracedArray:
            address: Any = addresses.read([at])
            memory = block_at(heap.arrays, address, buffer_type(memory_type(dtype)))
            sizes = [size(at, axis) for axis in range(2 * ndim)]
            buffer = Buffer(memory, may_be=[heap.kept])
            return TracedArray(buffer, dtype, sizes[:ndim], sizes[ndim:], 0, writeable)

        return read

    def _of_containers(self, kind: Kind, facts: Facts) -> Reader:
        (_, starts), (number, addresses) = self._next(), self._next()
        tables = [self._next()[1] for _ in range(2 * (kind.type_ is set))]
        item = self.reader(facts.parts[0]) if facts.parts[0] else None
        creation, class_ = (self._creation, number), _CLASSES[kind.type_]
        self.types[number] = type_at(creation, class_)
        self.types[number].note(is_shared=True)

        def empty() -> Any:
            if kind.type_ is list:
                return TracedList.empty_(creation, facts.sizes[0], facts.may_be_empty)
            if class_ is TracedDeque:
                return TracedDeque.made_(creation, (), kind.detail)
            new = class_.empty_(creation)
            return new.with_factory_(kind.detail) if class_ is TracedDefaultDict else new

        def read(at: Index) -> Any:
            start = _index(starts, at)
            count = _index(starts, at + 1) - start
            if tables:
                bounds = (as_python_int(_index(tables[0], each)) for each in (at, at + 1))
                new = TracedSet.restored_(
                    creation,
                    tables[1][slice(*bounds)],
                    as_python_int(count) if item else 0,
                    lambda n: item and item(start + as_index(n)),
                )
            else:
                new = empty()
            addresses.write([at], new.address_())
            if item is not None and not tables:
                push: Any = (
                    (lambda pair: new.push_(*pair)) if kind.type_ in survey.DICTS else new.push_
                )
                each_position(count, lambda n: push(item(start + n)))
            return new

        return read


def _index(column: TracedArray, at: Index) -> Index:
    return as_index(TracedScalar(column.read([at])))


def _object_at(source: Source) -> ir.Value:
    return current_graph().add_parameter(ObjectAt(source), integer_type(64))


def _load(known: Known, found: Survey) -> _Columns:
    """Emit the host call that lays the list out in columns, which the estate keeps."""
    cell = current_graph().own(Bequest).cell
    words = Words([cell])
    real = words.object_at(_object_at(known.source))
    slots = [words.add_result() for _ in survey.columns(found, [])]
    types: dict[int, ContainerType] = {}

    def lay_out(at: int) -> None:
        estate = estate_in(read_word(at, 0))
        for number, (column, owners) in enumerate(survey.columns(found, [real(at)])):
            write_word(at, slots[number], column.ctypes.data)
            estate.adopt(column, owners, types.get(number))

    call = HostCall("reading a list", lay_out, may_raise=False, is_repeatable=True)
    addresses = words.emit(call)
    columns = _Columns([addresses[slot] for slot in slots], known.source)
    columns.types = types
    current_graph().own(_Sharing).last_load = definer(addresses[slots[0]])
    return columns


def _take_whole(known: Known) -> None:
    try:
        found = survey.survey([known.real])
    except survey.NoDataError:
        return
    current_graph().guards.append(Satisfies(known.source, functools.partial(survey.fits, found)))
    columns = _load(known, found)
    container = current_inputs().stand(known, columns.reader(found)(0))
    types = list(columns.types.values())
    current_inputs().array_holders += [container] * columns.has_arrays
    current_graph().own(_Sharing).add(known, types[1:], columns.has_arrays)

    def write_back() -> Result:
        estate = current_graph().own(Bequest).estate()
        return Rebuilt(functools.partial(Estate.write_back, types=types), (estate,))

    effect = _Effect(write_back, container)
    known.effect = lambda: effect if any(each.fact("is_changed") for each in types) else None


def _take_appends(known: Known) -> None:
    creation = Outside(known.source, known.real, is_whole=False)
    type_at(creation, TracedList).note(is_shared=True)
    log = known.log = TracedList.empty_(creation)
    known.effect = lambda: log


def take(creation: Outside) -> None:
    """Make the run-time container for an outside one, at the start of the program."""
    known = current_inputs().know(creation.real, creation.source)
    if known.effect is None:
        (_take_whole if creation.is_whole else _take_appends)(known)


CONTAINER_RULES[Outside] = take


class _Sharing:
    """What was read out of lists must not be changed by another name, which no guard can see."""

    def __init__(self) -> None:
        self.last_load: Any = None
        self._nested: list[tuple[Known, list[ContainerType]]] = []
        self._arrays: list[Known] = []
        self._writes_items = False
        current_graph().write_watchers.append(self._note_write)
        current_graph().final_checks.append(self._emit_check)

    def add(self, known: Known, inner_lists: list[ContainerType], has_arrays: bool) -> None:
        self._nested += [(known, inner_lists)] if inner_lists else []
        self._arrays += [known] if has_arrays else []

    def _note_write(self, buffer: Buffer) -> None:
        self._writes_items |= current_heap().kept in possible_buffers(buffer)

    def _emit_check(self) -> None:
        inputs = current_inputs()
        written = inputs.arrays.written()
        arrays = [x for x in inputs.arrays if self._writes_items or x.traced.buffer in written]
        lists = [x for x in inputs.known.values() if type(x.real) in survey.CONTAINERS]
        has_changes = any(source == x.source for _, source, _ in changes(inputs) for x in lists)
        checks_lists = bool(self._nested) and has_changes and len(lists) > 1
        if not (checks_lists or (self._arrays and (arrays or self._writes_items))):
            return
        rivals: list[Any] = [*(arrays if self._arrays else ()), *(lists if checks_lists else ())]
        holders = list(dict.fromkeys([*self._arrays, *(known for known, _ in self._nested)]))
        check = functools.partial(_require_unshared, self._writes_items, len(holders))
        check(*(each.real for each in (*holders, *rivals)))
        with ir.InsertionPoint.after(self.last_load), current_graph().unfailing():
            words = Words()
            readers = [words.object_at(_object_at(each.source)) for each in (*holders, *rivals)]

            def run(at: int) -> None:
                check(*(read(at) for read in readers))

            words.emit(HostCall("looking for shared items", run, is_repeatable=True))


def _inside(container: Any) -> Iterator[Any]:
    """The arrays and the containers that it holds, at any depth."""
    kinds = (np.ndarray, tuple, *survey.CONTAINERS)
    container = container.values() if isinstance(container, dict) else container
    if any(issubclass(each, kinds) for each in set(map(type, container))):
        for item in filter(lambda each: isinstance(each, kinds), container):
            yield item
            yield from () if isinstance(item, np.ndarray) else _inside(item)


def _require_unshared(writes_items: bool, count: int, *objects: Any) -> None:
    """The first `count` are lists that were read; the others are changed, or see changes."""
    inner = [each for holder in objects[:count] for each in _inside(holder)]
    lists = [id(x) for x in (*inner, *objects[count:]) if type(x) in survey.CONTAINERS]
    items = {id(x): x for x in inner if isinstance(x, np.ndarray) and x.size}.values()
    spans = np.array(sorted(map(byte_bounds, items))).reshape(-1, 2)
    others = (byte_bounds(x) for x in objects[count:] if isinstance(x, np.ndarray) and x.size)
    if (
        len(set(lists)) < len(lists)
        or (writes_items and (spans[1:, 0] < spans[:-1, 1]).any())
        or any(((spans[:, 0] < high) & (low < spans[:, 1])).any() for low, high in others)
    ):
        raise UnsupportedError(
            "An item of a long list shares memory with another item or argument that is changed.",
            "Pass copies, or pass the array that they are all views of.",
        )
