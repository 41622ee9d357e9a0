"""The instructions that a signature's table is made of.

In the table a step is its function's address, its length in bytes, and its operands. Operands
named `target`, `source` and `other` number slots. A step that stores an object owns a reference.
"""

from __future__ import annotations

from collections.abc import Callable

from ngjit.runtime.native import blocks
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    Condition,
    Imported,
    Native,
    Operand,
    Variable,
    Word,
    count_up,
    leave,
    leave_if,
    native,
    when,
)

PROCEED, MISS, ERROR, FAILED = range(
    4
)  # the last two have set an exception; FAILED, in the program
ALLOCATED_BY_NUMPY = -1  # as a size, for which no block can be had
ANY = -(1 << 63)  # as an extent or a stride, which is then not compared
HEADER_WORDS = 2
ALL_STEPS: list[Native] = []
MEMORY_HANDLER = Imported("ngjit_memory_handler")


def step(body: Callable[..., Operand | Condition | None]) -> Native:
    """Make a step of a function of the slots and its operands. A false condition is a miss."""

    def unpack(slots: Word, words: Word) -> Operand | None:
        count = body.__code__.co_argcount - 1
        outcome = body(slots, *(words[HEADER_WORDS + index] for index in range(count)))
        return outcome.choose(PROCEED, MISS) if isinstance(outcome, Condition) else outcome

    ALL_STEPS.append(Native(f"ngjit_step_{body.__name__}", 2, unpack))
    return ALL_STEPS[-1]


@native
def forgive(outcome: Word) -> Word:
    """Drop the exception that a guard met, if any. Ctrl-C is no reason to compile again."""
    with when(c.pending_error() != 0):
        leave_if(c.error_matches(c.EXCEPTION) == 0, ERROR)
        c.clear_error()
    return outcome


@native
def store_new(slots: Word, target: Word, made: Word) -> Word:
    slots[target] = made
    return (made == 0).choose(ERROR, PROCEED)


# Following sources. Where there is nothing to find, the target stays 0.


@step
def item(slots: Word, target: Word, source: Word, key: Word, index: Word, if_absent: Word) -> None:
    parent = slots[source]
    leave_if(parent == 0, if_absent)
    flags, found = c.type_flags(c.Object(parent).type), Variable(0)
    with when((flags & c.DICT_SUBCLASS) != 0):
        found.value = c.dict_item(parent, key)
    with when((flags & (c.LIST_SUBCLASS | c.TUPLE_SUBCLASS)) != 0):
        size = c.Sized(parent).size
        place = (index < 0).choose(index + size, index)
        leave_if((place < 0) | (place >= size), if_absent)
        is_list = (flags & c.LIST_SUBCLASS) != 0
        found.value = is_list.choose(c.List(parent).items, c.Tuple(parent).items)[place]
    with when(found.value == 0):
        leave(forgive(if_absent))
    c.incref(found.value)
    slots[target] = found.value


@step
def attribute(slots: Word, target: Word, source: Word, name: Word, if_absent: Word) -> None:
    parent = slots[source]
    leave_if(parent == 0, if_absent)
    found = c.get_attribute(parent, name)
    with when(found == 0):
        leave(forgive(if_absent))
    slots[target] = found


# Guards.


@step
def same_object(slots: Word, source: Word, other: Word, expected: Word) -> Condition:
    return (slots[source] == slots[other]).choose(1, 0) == expected


@step
def has_type(slots: Word, source: Word, expected: Word) -> Condition:
    return c.Object(slots[source]).type == expected


@step
def equals(slots: Word, source: Word, expected: Word) -> Word:
    found = slots[source]
    leave_if(found == expected, PROCEED)
    leave_if(c.Object(found).type != c.Object(expected).type, MISS)
    leave_if(c.compare(found, expected, c.PY_EQ) == 1, PROCEED)
    return forgive(MISS)


@step
def has_bits(slots: Word, source: Word, expected: Word, size: Word) -> Condition:
    found, offset = slots[source], c.SCALAR_DATA_OFFSET
    leave_if(c.Object(found).type != c.Object(expected).type, MISS)
    return c.memcmp(found + offset, expected + offset, size) == 0


@step
def has_length(slots: Word, source: Word, expected: Word) -> Word:
    leave_if(c.length_of(slots[source]) == expected, PROCEED)
    return forgive(MISS)


@step
def is_array(
    slots: Word,
    source: Word,
    kind: Word,
    dtype: Word,
    ndim: Word,
    shape: Word,
    strides: Word,
    flag_mask: Word,
    flags: Word,
) -> None:
    array = c.Array(slots[source])
    leave_if(array.type != kind, MISS)
    leave_if(
        (array.ndim.load_int() != ndim) | ((array.flags.load_int() & flag_mask) != flags), MISS
    )
    for axis in count_up(ndim):
        length, gap = array.shape[axis], strides[axis]
        leave_if((shape[axis] != ANY) & (shape[axis] != length), MISS)
        leave_if((length > 1) & (gap != ANY) & (array.strides[axis] != gap), MISS)
    with when(array.dtype != dtype):
        leave_if(c.dtypes_equal(array.dtype, dtype) == 0, MISS)


@step
def distance(slots: Word, source: Word, other: Word, expected: Word) -> Condition:
    return c.Array(slots[other]).data - c.Array(slots[source]).data == slots[expected]


@step
def disjoint(
    slots: Word, count: Word, sources: Word, starts: Word, lasts: Word, written: Word, rivals: Word
) -> None:
    """Each of the first `written` arrays must not meet those from its entry in `rivals` on."""
    for first in count_up(written):
        data = c.Array(slots[sources[first]]).data
        start, last = data + slots[starts[first]], data + slots[lasts[first]]
        for second in count_up(count, rivals[first]):
            other = c.Array(slots[sources[second]]).data
            begins_before = other + slots[starts[second]] <= last
            leave_if(begins_before & (start <= other + slots[lasts[second]]), MISS)


@step
def is_between(slots: Word, low: Word, source: Word, high: Word) -> Condition:
    return (slots[low] <= slots[source]) & (slots[source] <= slots[high])


# Formulas.


@step
def extent(slots: Word, target: Word, source: Word, axis: Word) -> None:
    slots[target] = c.Array(slots[source]).shape[axis]


@step
def stride(slots: Word, target: Word, source: Word, axis: Word) -> None:
    slots[target] = c.Array(slots[source]).strides[axis]


def _arithmetic(name: str, combine: Callable[[Word, Word], Operand]) -> Native:
    def body(slots: Word, target: Word, source: Word, other: Word) -> None:
        slots[target] = combine(slots[source], slots[other])

    body.__name__ = name
    return step(body)


ARITHMETIC = {
    name: _arithmetic(name, combine)
    for name, combine in {
        "addi": lambda a, b: a + b,
        "muli": lambda a, b: a * b,
        "minsi": lambda a, b: (a < b).choose(a, b),
        "maxsi": lambda a, b: (a < b).choose(b, a),
        "floordivsi": lambda a, b: (a < 0).choose((b - a - 1) // b * -1, a // b),
        "at_most": lambda a, b: (a <= b).choose(1, 0),
    }.items()
}


@step
def copy(slots: Word, target: Word, source: Word) -> None:
    slots[target] = slots[source]


# Filling parameter words.


@step
def array_data(slots: Word, target: Word, source: Word, offset: Word) -> None:
    slots[target] = c.Array(slots[source]).data + offset


@step
def scalar_bits(slots: Word, target: Word, source: Word, offset: Word, size: Word) -> None:
    c.memcpy(slots.at(target), slots[source] + offset, size)


@step
def int_value(slots: Word, target: Word, source: Word) -> None:
    value = c.unbox_int(slots[source])
    with when(value == -1), when(c.pending_error() != 0):
        leave(forgive(MISS))
    slots[target] = value


@step
def slot_address(slots: Word, target: Word, source: Word) -> None:
    slots[target] = slots.at(source)


# Making objects.


@step
def new_array(
    slots: Word, target: Word, dtype: Word, ndim: Word, layout: Word, is_zeroed: Word
) -> Word:
    """An array that owns a block, as if NumPy had allocated it through our memory handler.

    The slots from `layout` on hold its bytes, its shape and its strides.
    """
    size, shape, strides = slots[layout], slots.at(layout + 1), slots.at(layout + 1 + ndim)
    room = Variable(0)
    with when(is_zeroed != 0):
        room.value = blocks.allocate_zeroed(0, size, 1)
    with when(is_zeroed == 0):
        room.value = blocks.allocate(0, size)
    block = room.value
    c.incref(dtype)  # the array takes this reference
    # Given no block, NumPy allocates, or raises its own MemoryError.
    array = c.Array(
        c.new_array(c.NDARRAY, dtype, ndim, shape, strides, block, c.ARRAY_WRITEABLE, 0)
    )
    with when(array.address == 0):
        blocks.discard(block)
    with when((array.address != 0) & (block == 0) & (is_zeroed != 0)):
        c.memset(array.data, 0, size)
    with when((array.address != 0) & (block != 0)):
        array.flags.store_int(array.flags.load_int() | c.ARRAY_OWNS_DATA)
        array.memory_handler = MEMORY_HANDLER.address[0]
        c.incref(array.memory_handler)
        c.track_memory(c.NUMPY_TRACEMALLOC_DOMAIN, block, size)
    return store_new(slots, target, array)


@step
def new_view(
    slots: Word, target: Word, source: Word, dtype: Word, ndim: Word, layout: Word, flags: Word
) -> Word:
    """The slots from `layout` on hold its distance from the base, its shape and its strides."""
    base = c.Array(slots[source])
    data, shape, strides = (
        base.data + slots[layout],
        slots.at(layout + 1),
        slots.at(layout + 1 + ndim),
    )
    c.incref(dtype)  # the view takes this reference, and one to the base
    view = c.new_array(
        c.NDARRAY, dtype, ndim, shape, strides, data, base.flags.load_int() & flags, 0
    )
    with when(view != 0):
        c.incref(base.address)
        c.set_base(view, base.address)  # which fails only for an array that has one
    return store_new(slots, target, view)


@step
def box_scalar(slots: Word, target: Word, source: Word, dtype: Word) -> Word:
    return store_new(slots, target, c.box_numpy_scalar(slots.at(source), dtype, 0))


@step
def new_tuple(slots: Word, target: Word, count: Word, sources: Word) -> Word:
    made = c.new_tuple(count)
    leave_if(made == 0, ERROR)
    for index in count_up(count):
        part = slots[sources[index]]
        c.incref(part)
        c.Tuple(made).items[index] = part
    return store_new(slots, target, made)


@step
def call(slots: Word, target: Word, function: Word, source: Word, is_guard: Word) -> Word:
    """Call a function with the items of a tuple."""
    arguments = c.Tuple(slots[source])
    result = c.vectorcall(function, arguments.items, arguments.size, 0)
    with when((result == 0) & (is_guard != 0)):
        leave(forgive(MISS))
    return store_new(slots, target, result)
