"""How traced arrays and scalars leave the program: as parameters that the caller allocates."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.signature import (
    ArrayData,
    Constant,
    NewArray,
    NewScalar,
    ObjectAt,
    ParameterObject,
    Rebuilt,
    Result,
    Source,
    ViewOf,
)
from ngjit.frontend.outside.input_arrays import InputArray, possible_buffers
from ngjit.frontend.outside.inputs import Inputs
from ngjit.frontend.recording.constants import NeedsConstant, constant_index
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import COPY_OUT, FUNCTIONS
from ngjit.frontend.results.views import (
    as_memmap,
    built_if,
    chosen_array,
    compacted,
    either,
    view_of,
)
from ngjit.frontend.values.array import Buffer, TracedArray, TracedRecord
from ngjit.frontend.values.primitives import assign
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.frontend.values.shapes import kept_order, require_exact_layout, typical
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import parts, to_memory
from ngjit.ir.control import when
from ngjit.ir.dates import ticks
from ngjit.ir.editing import erase_op, replace_value
from ngjit.ir.index import ceil_div, greatest, index_val, lower_bound, upper_bound
from ngjit.ir.linear import Index, dot, product, values_in
from ngjit.ir.logic.flags import any_flag
from ngjit.ir.operations import producer
from ngjit.ir.scalar import Val, constant, select
from ngjit.ir.types import DYNAMIC, INT64, buffer_type, dtype_of, integer_type, is_date, memory_type
from ngjit.ir.view import (
    MAX_RESERVED_ITEMS,
    buffer_size,
    item_count,
    note_item_count,
    store,
)

_UNBOUNDED = "The largest shape of a returned array"


def _add_parameter(parameter: Any, type_: ir.Type) -> tuple[ir.Value, Result]:
    graph = current_graph()
    return graph.add_parameter(parameter, type_), ParameterObject(len(graph.parameters) - 1)


def object_result(source: Source) -> Result:
    """The outside object itself."""
    for position, parameter in enumerate(current_graph().parameters):
        if isinstance(parameter, ArrayData | ObjectAt) and parameter.source == source:
            return ParameterObject(position)
    return _add_parameter(ObjectAt(source), integer_type(64))[1]


def scalar_result(scalar: Any) -> Result:
    if not isinstance(scalar, TracedScalar):
        return Constant(scalar)
    values = parts(scalar.number)
    if is_date(scalar.dtype):
        count = scalar_result(TracedScalar(ticks(values[0])))
        return Rebuilt(operator.methodcaller("view", scalar.dtype), (count,))
    type_ = buffer_type(memory_type(scalar.dtype), len(values))
    box, result = _add_parameter(NewScalar(scalar.real_type), type_)
    for position, part in enumerate(values):
        store(to_memory(part), box, position)
    return result


def _indices(array: TracedArray, start: Index = 0) -> list[Index]:
    return [array.offset - start, *array.extents, *array.steps]


def _index_results(indices: Sequence[Index]) -> list[Result]:
    return [scalar_result(as_python_int(index)) for index in indices]


def _view_result(array: TracedArray, base: Result, start: Index) -> Result:
    """`array` as a view of `base`, whose data begins `start` bytes into the array's buffer."""
    kind = array.dtype, array.writeable
    return ViewOf(
        functools.partial(view_of, *kind), (base, *_index_results(_indices(array, start))), *kind
    )


def _input_view(array: TracedArray, members: Sequence[InputArray]) -> Result:
    """A view of an argument, or of the one among overlapping arguments that it starts in."""
    fitting = [each for each in members if each.traced.writeable == array.writeable] or members
    member = min(fitting, key=lambda each: abs(upper_bound(array.offset - each.traced.offset)))
    base = object_result(member.source)
    view = _view_result(array, base, member.traced.offset)
    return Rebuilt(as_memmap, (view, base)) if type(member.real) is np.memmap else view


def _fills(array: TracedArray, buffer: Buffer) -> bool:
    """Is this a writable array with no gaps over all of the buffer, whose shape the entry knows?"""
    sizes, span = current_graph().sizes, array.itemsize
    layout = (array.offset, *array.extents, *array.steps)
    if not array.writeable or array.offset != 0 or any(sizes.formula(n) is None for n in layout):
        return False
    for axis in sorted(range(array.ndim), key=lambda axis: typical(array.steps[axis])):
        if upper_bound(array.extents[axis]) > 1 and not sizes.are_equal(array.steps[axis], span):
            return False
        span = span * (1 if array.extents[axis] == 0 else array.extents[axis])  # type: ignore[assignment]
    total = (item_count(buffer.value) or 0) * dtype_of(buffer.value.type).itemsize
    return bool(sizes.are_equal(0 if 0 in array.extents else span, total))


def _is_fresh(buffer: Buffer) -> bool:
    """Is it allocated once, with a size that the entry knows, which can allocate it instead?"""
    op, graph = producer(buffer.value), current_graph()
    if op is None or op.name != "memref.alloc" or buffer.may_be or op.parent != graph.main:
        return False
    if buffer.is_kept:  # a returned list that holds it must find it in the heap
        return False
    return _has_formula(buffer)


def _has_formula(buffer: Buffer) -> bool:
    """Can the entry work out its size?"""
    bits = (item_count(buffer.value) or 0) * buffer.value.type.element_type.width
    return current_graph().sizes.formula(bits) is not None


def _varies(array: TracedArray) -> bool:
    """Is its shape one that the entry works out at each call?"""
    sizes = current_graph().sizes
    are_known = all(sizes.formula(extent) is not None for extent in array.extents)
    return are_known and not all(isinstance(extent, int) for extent in array.extents)


def _formulas(indices: Iterable[Index]) -> tuple[Any, ...]:
    return tuple(map(current_graph().sizes.formula, indices))


def _end(array: TracedArray) -> Index:
    """The byte after the last that the array can touch."""
    steps = [greatest(step, 0) for step in array.steps]
    return array.offset + dot([extent - 1 for extent in array.extents], steps) + array.itemsize


def _is_sized_by_data(array: TracedArray) -> bool:
    """Is it too large to make room for beforehand, whichever arguments are specialised?"""
    if upper_bound(_end(array)) <= MAX_RESERVED_ITEMS * array.itemsize:
        return False
    request, graph = (
        NeedsConstant(values_in(_end(array)), "The size of this array"),
        current_graph(),
    )
    if request.reads_data or not request.sizes or _varies(array):
        return request.is_out_of_reach
    # An integer such as the `k` of `x[k:]` is made a constant, and a size once it has changed.
    numbers = [graph.scalar_inputs[each] for each in request.sources]
    if numbers and not request.control_flow and all(_may_be_a_size(each) for each in numbers):
        graph.lessons.specialised |= request.sources
        raise Retrace
    return True


def _may_be_a_size(number: Any) -> bool:
    return type(number) in (int, np.int64) and number >= 0


def _only_if(condition: Val | None) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if condition is None else when(condition)


def _built_only_if(flag: Result, result: Result) -> Result:
    """A view in an arm that is not real may have any offset, and no base at all."""
    if not isinstance(result, Rebuilt):
        return result
    parts = (_built_only_if(flag, each) for each in result.parts)
    return Rebuilt(functools.partial(built_if, result.build), (flag, *parts))


def _replace(allocation: ir.Value, parameter: ir.Value) -> None:
    replace_value(allocation, parameter)
    erase_op(allocation.owner)


class ArrayResults:
    """Arrays that share a buffer are returned together, so that they still share memory."""

    def __init__(self, inputs: Inputs) -> None:
        self.members = inputs.arrays.members
        self._bases: dict[Buffer, Result] = {}
        self._wholes: dict[Buffer, TracedArray | None] = {}  # the view that each base is
        self._allocations: dict[ir.Value, ir.Value] = {}
        self._copied: list[tuple[TracedArray, Result]] = []

    def describe(
        self, arrays: Sequence[TracedArray], conditions: Mapping[int, Val]
    ) -> dict[int, Result]:
        """The result for each array, by its identity. Some exist only under a condition."""
        described: dict[int, Result] = {}
        self._copied = []
        groups: dict[Buffer, list[TracedArray]] = {}
        for array in arrays:
            groups.setdefault(array.buffer, []).append(array)
        for buffer, views in sorted(groups.items(), key=lambda group: bool(group[0].may_be)):
            flags = [conditions[id(view)] for view in views if id(view) in conditions]
            exists = any_flag(flags) if len(flags) == len(views) else None
            if buffer in self.members:
                results = [_input_view(view, self.members[buffer]) for view in views]
            elif _is_fresh(buffer):
                results = self._hand_over(buffer, views)
            else:
                results = self._copy_out(buffer, views, exists)
            for view, result in zip(views, results, strict=True):
                if isinstance(view, TracedRecord):
                    result = Rebuilt(operator.itemgetter(()), (result,))
                if id(view) in conditions:
                    flag = scalar_result(TracedScalar(conditions[id(view)], is_python=True))
                    result = _built_only_if(flag, result)
                described[id(view)] = result
        return described

    def replace_allocations(self) -> None:
        """The last step of tracing, as it leaves traced arrays dangling."""
        for allocation, parameter in self._allocations.items():
            _replace(allocation, parameter)

    def _hand_over(self, buffer: Buffer, views: Sequence[TracedArray]) -> list[Result]:
        if buffer not in self._bases:
            whole = next((view for view in views if _fills(view, buffer)), None)
            count, dtype = item_count(buffer.value) or 0, dtype_of(buffer.value.type)
            if whole is None:
                parameter = NewArray(dtype, _formulas([count]), (dtype.itemsize,))
            else:
                parameter = NewArray(
                    whole.dtype, *map(_formulas, (whole.extents, _numpy_strides(whole)))
                )
            value, self._bases[buffer] = _add_parameter(parameter, buffer.value.type)
            note_item_count(value, count)
            self._allocations[buffer.value], self._wholes[buffer] = value, whole
        base, whole = self._bases[buffer], self._wholes[buffer]
        results = [base if view is whole else _view_result(view, base, 0) for view in views]
        is_padded = None in _formulas(views[0].extents)
        if len(views) == 1 and is_padded and views[0].writeable:
            require_exact_layout(views[0])  # whose copy would have no gaps
            return [Rebuilt(compacted, (results[0],))]
        return results

    def _copy_out(
        self, buffer: Buffer, views: Sequence[TracedArray], exists: Val | None
    ) -> list[Result]:
        """Copy to a fresh buffer, unless this proves at run time to be one that the caller has."""
        possible, twins = possible_buffers(buffer), self._twins(buffer)
        choice = constant(0, INT64)
        for position, twin in enumerate(twins, 1):
            choice = select(buffer.address().equals(twin.address()), choice.like(position), choice)
        results: list[Result] = [Constant(None)] * len(views)
        may_be_new = not twins or any(not each.may_be and each not in twins for each in possible)
        if may_be_new and len(views) == 1 and _is_sized_by_data(views[0]):
            with _only_if(exists), _only_if(choice.equals(0) if twins else None):
                results = [FUNCTIONS[COPY_OUT](views[0])]
        elif may_be_new:
            copies = _fresh_like(views)
            with _only_if(exists), _only_if(choice.equals(0) if twins else None):
                for view, copy in zip(views, copies, strict=True):
                    assign(_without_repeats(copy, copy), _without_repeats(view, copy))
            home = copies[0].buffer
            results = self._hand_over(home, copies)
            _replace(home.value, self._allocations.pop(home.value))  # its block may yet be erased
        if twins:
            bases, starts = zip(*map(self._base_of, twins), strict=True)
            chosen = scalar_result(TracedScalar(choice, is_python=True))
            results = [
                Rebuilt(
                    functools.partial(chosen_array, view.dtype, starts),
                    (chosen, result, *bases, *_index_results(_indices(view))),
                )
                for view, result in zip(views, results, strict=True)
            ]
        return list(map(self._unless_copied, views, results))

    def _twins(self, buffer: Buffer) -> list[Buffer]:
        """The caller's buffers that control flow may have chosen for this one."""
        possible = possible_buffers(buffer)
        return [each for each in (*self.members, *self._bases) if each in possible]

    def _base_of(self, buffer: Buffer) -> tuple[Result, Any]:
        """The caller's array over a buffer, and how many bytes into the buffer it starts."""
        if buffer in self._bases:
            return self._bases[buffer], 0
        member = self.members[buffer][0]
        return object_result(member.source), constant_index(member.traced.offset, "A stride")

    def _unless_copied(self, view: TracedArray, result: Result) -> Result:
        """Control flow may have put one array into two variables; it is then returned twice."""
        for other, earlier in self._copied:
            is_alike = (other.dtype, other.ndim) == (view.dtype, view.ndim)
            if is_alike and other.buffer is not view.buffer and view.buffer.may_be:
                is_same = view.buffer.address().equals(other.buffer.address())
                for ours, theirs in zip(_indices(view), _indices(other), strict=True):
                    is_same &= index_val(ours).equals(index_val(theirs))
                flag = scalar_result(TracedScalar(is_same, is_python=True))
                result = Rebuilt(either, (flag, earlier, result))
        self._copied.append((view, result))
        return result


def _fresh_like(views: Sequence[TracedArray]) -> list[TracedArray]:
    """Arrays in one new buffer of constant size, which overlap as these views do."""
    first, sizes = views[0], current_graph().sizes
    if len(views) == 1 and _varies(first):
        copy = new_array(first.extents, first.dtype, kept_order([first], first.ndim))
        if not _has_formula(copy.buffer):
            sizes.give_up()
        return [copy.restrided(writeable=first.writeable)]
    sizes.make_exact(
        *(index for view in views for index in _indices(view) if sizes.is_formula(index))
    )
    if len(views) == 1:
        if math.prod(map(upper_bound, first.extents)) > MAX_RESERVED_ITEMS:
            for extent in first.extents:
                constant_index(extent, _UNBOUNDED)
        copy = new_array(first.extents, first.dtype, kept_order([first], first.ndim))
        if buffer_size(copy.buffer.value) == DYNAMIC:
            sizes.give_up()
        return [copy.restrided(writeable=first.writeable)]
    size = max(upper_bound(_end(view)) for view in views)
    if size > MAX_RESERVED_ITEMS * first.itemsize:
        size = max(constant_index(_end(view), _UNBOUNDED) for view in views)
    home = new_array([greatest(ceil_div(size, first.itemsize), 0)], first.dtype).buffer
    return [view.restrided(buffer=home) for view in views]


def _without_repeats(array: TracedArray, target: TracedArray) -> TracedArray:
    """A writable view with one item along each axis on which `target` is broadcast."""
    layout = zip(target.extents, target.steps, strict=True)
    extents = [1 if step == 0 and lower_bound(n) > 0 else n for n, step in layout]
    return array.restrided(extents=extents, writeable=True)


def _numpy_strides(array: TracedArray) -> list[Index]:
    """An axis of length one has any step in a trace; give it the one of a C-ordered array."""
    lengths = [1 if extent == 0 else extent for extent in array.extents]
    plain = [product(lengths[axis + 1 :]) * array.itemsize for axis in range(array.ndim)]
    return [step if typical(step) > 0 else c for step, c in zip(array.steps, plain, strict=True)]
