"""Making the host calls that `ngjit.contract.direct` describes."""

from __future__ import annotations

from ngjit.contract.abi import INTERRUPTED
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    WORD_BYTES,
    Field,
    Struct,
    Variable,
    Word,
    count_up,
    leave,
    leave_if,
    native,
    stack,
    when,
)
from ngjit.runtime.native.layout import HostEntry
from ngjit.runtime.native.services import clause_for_exception

HELD, IN_WORD, BOOL, INT, FLOAT, COMPLEX, NUMPY_SCALAR, VIEWED, IN_CELL = range(9)
COPIED, TUPLE, LIST, DICT, RETURNED, WITHIN, KEPT = range(9, 16)
_KEEP_ORDER = 2  # NPY_KEEPORDER


class Part(Struct):
    """An argument, or a part of the result."""

    kind = Field()
    slot = Field()
    object = Field()  # itself, its type, a container's parts, or the position of a view's base
    dtype = Field()  # or a container's type
    item_bytes = Field()
    ndim = Field()  # or the number of those parts
    flags = Field()
    is_exclusive = Field()  # a result must have no other reference
    found = Field()
    extents_slot = Field()
    unit = Field()


class Plan(Struct):
    function = Field()
    arguments = Field()
    argument_count = Field()
    positional = Field()
    keywords = Field()  # a tuple, or 0
    results = Field()
    result_count = Field()  # -1 if `take` gets every result
    tuple_type = Field()  # or 0
    take = Field()
    on_error = Field()


def _view(part: Part, own: Word) -> Word:
    c.incref(part.dtype)
    layout = part.ndim, own.at(2), own.at(part.ndim + 2), own[0] + own[1]
    return c.new_array(c.NDARRAY, part.dtype, *layout, part.flags, 0)


def _part_at(parts: Word, position: Word) -> Word:
    return parts + position * (Part.words * WORD_BYTES)


@native
def copy_of_view(view: Word) -> Word:
    """Read-only, in place of the view, which may be 0."""
    leave_if(view == 0)
    copy = c.copy_array(view, _KEEP_ORDER)
    c.decref(view)
    with when(copy != 0):
        flags = c.Array(copy).flags
        flags.store_int(flags.load_int() & ~c.ARRAY_WRITEABLE)
    return copy


@native
def gather(address: Word, words: Word) -> Word:
    part = Part(address)
    gathered = c.new_tuple(part.ndim)
    leave_if(gathered == 0)
    for at in count_up(part.ndim):
        item = box_argument(_part_at(part.object, at), words)
        with when(item == 0):
            c.decref(gathered)
            leave(0)
        c.Tuple(gathered).items[at] = item
    leave_if(part.kind == TUPLE, gathered)
    argument = stack(1)
    argument[0] = gathered
    with when(part.kind == LIST):
        argument[0] = c.list_of(gathered)
    with when(part.kind == DICT):
        argument[0] = c.vectorcall(part.dtype, argument, 1, 0)
    c.decref(gathered)
    return argument[0]


@native
def box_argument(address: Word, words: Word) -> Word:
    """A new reference, or 0."""
    part = Part(address)
    kind, own = part.kind, words.at(part.slot)
    with when(kind == VIEWED):
        leave(_view(part, own))
    with when(kind == COPIED):
        leave(copy_of_view(_view(part, own)))
    with when(kind >= TUPLE):
        leave(gather(part, words))
    with when(kind <= BOOL):
        flag = (own[0] != 0).choose(c.TRUE, c.FALSE)
        found = (kind == HELD).choose(part.object, (kind == BOOL).choose(flag, own[0]))
        c.incref(found)
        leave(found)
    with when(kind == INT):
        leave(c.box_int(own[0]))
    with when(kind == FLOAT):
        leave(c.box_float(own[0]))
    with when(kind == COMPLEX):
        leave(c.box_complex(own[0], own[1]))
    with when(kind == NUMPY_SCALAR):
        leave(c.box_numpy_scalar(own, part.dtype, 0))
    contents = own[0][0]
    own[0][0] = 0
    return contents


def _owns_data(array: Word) -> Word:
    return c.Array(array).flags.load_int() & c.ARRAY_OWNS_DATA


@native
def is_new_array(address: Word, result: Word) -> Word:
    """Has it the part's dtype and rank, and memory that is none of the program's?"""
    part, array = Part(address), c.Array(result)
    leave_if(array.type != c.NDARRAY.address)
    leave_if((array.dtype != part.dtype) | (array.ndim.load_int() != part.ndim))
    leave_if(_owns_data(result) != 0, 1)
    leave_if(array.base == 0)
    leave_if(c.Object(array.base).type != c.NDARRAY.address)
    return _owns_data(array.base)


@native
def copy_result(address: Word, own: Word, result: Word) -> int:
    """The program's array has no gaps, so equal steps mean equal bytes."""
    part, array, size = Part(address), c.Array(result), Variable(Part(address).item_bytes)
    for axis in count_up(part.ndim):
        extent = array.shape[axis]
        leave_if(extent != own[axis + 2])
        leave_if((extent > 1) & (array.strides[axis] != own[axis + part.ndim + 2]))
        size.value *= extent
    c.memcpy(own[0] + own[1], array.data, size.value)
    return 1


@native
def take_extents(address: Word, words: Word, result: Word) -> Word:
    """Gives the slot after those found, or -1 if an extent is past its limits."""
    part, array = Part(address), c.Array(result)
    own, place = words.at(part.slot), Variable(part.extents_slot)
    for axis in count_up(part.ndim):
        extent = array.shape[axis]
        leave_if((extent < own[axis * 2 + 1]) | (extent > own[axis * 2 + 2]), -1)
        with when(((part.found >> axis) & 1) != 0):
            words[place.value] = extent
            place.value += 1
    return place.value


def _fill_cell(cell: Word, contents: Word) -> None:
    previous = cell[0]
    c.incref(contents)
    cell[0] = contents
    c.decref(previous)


@native
def take_view(address: Word, words: Word, result: Word, base: Word) -> int:
    part, array = Part(address), c.Array(result)
    leave_if(array.type != c.NDARRAY.address)
    leave_if((array.dtype != part.dtype) | (array.ndim.load_int() != part.ndim))
    leave_if(array.base != base)
    steps, distance = words.at(part.slot + part.ndim * 2 + 1), array.data - c.Array(base).data
    for axis in count_up(part.ndim):
        extent = array.shape[axis]
        leave_if((extent == 0) | ((extent > 1) & (array.strides[axis] != steps[axis])))
    place = take_extents(part, words, result)
    leave_if((place < 0) | (distance < 0) | (distance % part.unit != 0))
    words[place] = distance // part.unit
    return 1


@native
def unbox_result(address: Word, words: Word, result: Word, boxed: Word) -> int:
    """0 if it is not plainly what the part describes."""
    part = Part(address)
    kind, own = part.kind, words.at(part.slot)
    leave_if(kind == HELD, (result == part.object).choose(1, 0))
    with when(kind == RETURNED):
        leave((result == boxed[part.slot]).choose(1, 0))
    with when(kind == WITHIN):
        leave(take_view(part, words, result, boxed[part.object]))
    with when(kind == KEPT):
        leave_if(c.Object(result).type != part.object)
        _fill_cell(own[0], result)
        leave(1)
    with when(kind >= VIEWED):
        # It may be the copy of an argument, which only `take` can tell.
        leave_if((part.is_exclusive != 0) & (c.Object(result).reference_count.load_int() != 1))
        leave_if(is_new_array(part, result) == 0)
        with when(kind == VIEWED):
            leave(copy_result(part, own, result))
        leave_if(take_extents(part, words, result) < 0)
        _fill_cell(own[0], result)
        leave(1)
    leave_if(c.Object(result).type != part.object)
    own[0] = (result == c.TRUE.address).choose(1, 0)
    with when(kind == INT):
        own[0] = c.unbox_int(result)
        with when(c.pending_error() != 0):
            c.clear_error()
            leave(0)
    with when(kind > INT):
        c.memcpy(own, result + c.SCALAR_DATA_OFFSET, part.item_bytes)
    return 1


@native
def unbox_results(address: Word, words: Word, result: Word, boxed: Word) -> int:
    plan = Plan(address)
    leave_if(plan.result_count < 0)
    with when(plan.tuple_type == 0):
        leave(unbox_result(plan.results, words, result, boxed))
    leave_if(c.Object(result).type != plan.tuple_type)
    leave_if(c.Sized(result).size != plan.result_count)
    for at in count_up(plan.result_count):
        item = c.Tuple(result).items[at]
        leave_if(unbox_result(_part_at(plan.results, at), words, item, boxed) == 0)
    return 1


@native
def take_in_python(address: Word, words: Word, result: Word, boxed: Word) -> None:
    count = Plan(address).argument_count
    arguments = stack(count + 2)
    c.memcpy(arguments.at(2), boxed, count * WORD_BYTES)
    arguments[0], arguments[1] = c.box_int(words), result
    leave_if(arguments[0] == 0)
    c.decref(c.vectorcall(Plan(address).take, arguments, count + 2, 0))
    c.decref(arguments[0])


@native
def call_directly(call: Word, entry: Word, words: Word) -> int:
    plan = Plan(HostEntry(entry).function)
    count, result = plan.argument_count, Variable(0)
    boxed, is_whole = stack(count), Variable(1)
    for at in count_up(count):
        boxed[at] = box_argument(_part_at(plan.arguments, at), words)
        is_whole.value = (boxed[at] == 0).choose(0, is_whole.value)
    with when(is_whole.value != 0):
        result.value = c.vectorcall(plan.function, boxed, plan.positional, plan.keywords)
    with when(result.value != 0), when(unbox_results(plan, words, result.value, boxed) == 0):
        take_in_python(plan, words, result.value, boxed)
    c.decref(result.value)
    for at in count_up(count):
        c.decref(boxed[at])
    leave_if(c.pending_error() == 0, 0)
    clause_for_exception(plan.on_error)
    return INTERRUPTED
