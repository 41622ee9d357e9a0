"""The heap's functions, which a program carries itself, so that an export needs only libc.

A table lists the blocks from the oldest to the newest. The collector marks and sweeps. It takes
for an address any word that equals one, so it needs no types, and it never moves a block.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from ngjit.contract.abi import CLOSE_HEAP_FUNCTION
from ngjit.ir.control import branch, loop, repeat_while, when
from ngjit.ir.editing import replace_op
from ngjit.ir.heap import blocks as heap
from ngjit.ir.heap.blocks import BYTES, COUNT, FLAG_BITS, HEIR, PLACE, ROOM, SIZE, TABLE, WORD_BYTES
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, call, declare, emit, function, mark_for_llvm, walk
from ngjit.ir.scalar import Val, maximum, select
from ngjit.ir.stock.pointers import buffer_at, pointer_type
from ngjit.ir.types import INT64, UINT64, integer_type
from ngjit.ir.view import load, store

_HEADER_BYTES = -PLACE * WORD_BYTES
_OVERHEAD_BYTES = 48  # of a block, roughly: its header, malloc's, and its place in the table
_MAX_BYTES = 1 << 56  # more than any machine can address
_MARKED = 4  # a flag, during a collection
_FIRST_TABLE_ROOM = 16
_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # as a fraction of 2**64; multiplying by it mixes an address


class _Words:
    """A buffer of words, under Python's subscripts."""

    def __init__(self, buffer: ir.Value) -> None:
        self.buffer = buffer

    def at(self, address: Val) -> _Words:
        return _Words(heap.block_at(self.buffer, address))

    def header(self, block: Val, word: int) -> _Words:
        return self.at(block + word * WORD_BYTES)

    def __getitem__(self, position: Val | Index) -> Val:
        return Val(load(self.buffer, _index(position)), INT64)

    def __setitem__(self, position: Val | Index, word: Val | int) -> None:
        store(index_val(_index(word)).value, self.buffer, _index(position))


def _index(number: Val | Index) -> Index:
    return atom(number.value) if isinstance(number, Val) else number


def _realloc(address: Val | int, size: Val) -> Val:
    operands = [index_val(_index(address)).value, size.value]
    return Val(emit("ng.realloc", operands, [integer_type(64)]).result, INT64)


def _free(address: Val) -> None:
    emit("ng.free", [address.value])


def _define(module: ir.Module, name: str, words: int, results: int) -> ir.Operation:
    """A function of the heap's state and of some words."""
    word = integer_type(64)
    op = function(module, name, [heap.words_type(), *[word] * words], [word] * results)
    mark_for_llvm(op, "noinline")
    return op


@contextmanager
def _inside(op: ir.Operation) -> Iterator[tuple[_Words, list[Val]]]:
    state, *words = body(op).arguments
    with ir.InsertionPoint(body(op)):
        yield _Words(state), [Val(each, INT64) for each in words]


def define_resize(module: ir.Module) -> ir.Operation:
    """`(state, block or 0, size, flags)`: the new block, or 0 with the old one as it was."""
    op = _define(module, "heap_resize", 3, 1)
    with _inside(op) as (state, (old, size, flags)):
        count = state[COUNT]
        with when(count.equals(state[ROOM])):
            room = count * 2 + _FIRST_TABLE_ROOM
            table = _realloc(state[TABLE], room * WORD_BYTES)
            with when(table.differs(0)):
                state[TABLE], state[ROOM] = table, room

        def of_old() -> list[ir.Value]:
            spent = (state.header(old, SIZE)[0] >> FLAG_BITS) + _OVERHEAD_BYTES
            return [
                each.value for each in (old - _HEADER_BYTES, state.header(old, PLACE)[0], spent)
            ]

        def resized() -> list[ir.Value]:
            start, place, spent = map(
                Val,
                branch(old.differs(0), [zero.type] * 3, of_old, lambda: [zero, count.value, zero]),
            )
            start = _realloc(start, size + _HEADER_BYTES)
            new = start + _HEADER_BYTES
            with when(start.differs(0)):
                state.header(new, PLACE)[0] = place
                state.header(new, SIZE)[0] = size << FLAG_BITS | flags
                state.at(state[TABLE])[place] = new
                state[COUNT] = select(old.differs(0), count, count + 1)
                state[BYTES] += size + _OVERHEAD_BYTES - spent
                # Addresses that an earlier block left in this memory would keep garbage alive.
                with when((flags & heap.HOLDS_ADDRESSES).differs(0)):
                    kept = maximum(spent - _OVERHEAD_BYTES, 0)
                    with loop(_index(size / WORD_BYTES), _index(kept / WORD_BYTES)) as at:
                        state.at(new)[at] = 0
            return [select(start.differs(0), new, 0).value]

        zero = index_val(0).value
        may_fit = (size.bitcast(UINT64) < _MAX_BYTES) & (count < state[ROOM])
        emit("func.return", branch(may_fit, [zero.type], resized, lambda: [zero]))
    return op


def define_close(module: ir.Module, arena: ir.Type, offset: int) -> None:
    """`(arena)`. It is public, so that it lasts until the entry that calls it is made."""
    op = function(module, CLOSE_HEAP_FUNCTION, [arena])
    del op.attributes["sym_visibility"]
    with _inside(op) as (scratch, _):
        state = scratch.at(heap.address_of(scratch.buffer) + offset)
        heir, table, count = state[HEIR], state[TABLE], state[COUNT]
        with when(heir.differs(0)):
            state.at(heir)[TABLE], state.at(heir)[COUNT] = table, count
        with when(heir.equals(0)):
            with loop(atom(count.value)) as place:
                _free(state.at(table)[place] - _HEADER_BYTES)
            _free(table)
        emit("func.return")


def define_collect(module: ir.Module) -> ir.Operation:
    """`(state, older, roots, count)`: free what neither the roots nor the older blocks reach."""
    mark, op = _define_mark(module), _define(module, "heap_collect", 3, 0)
    with _inside(op) as (state, (older, roots, root_count)):
        table, count = state.at(state[TABLE]), state[COUNT]
        (doubled,) = repeat_while(
            lambda room: Val(room[0]) < (count - older) * 2,
            [index_val(2).value],
            lambda room: [(Val(room[0]) * 2).value],
        )
        room = Val(doubled, INT64)
        # A hash set of the young blocks, the height of a stack of those to visit, and that stack.
        work = _realloc(0, (room + 1 + count) * WORD_BYTES)
        with when(work.differs(0)):
            words = state.at(work)
            with loop(atom(room.value) + 1) as at:
                words[at] = 0
            with loop(atom(count.value)) as place:
                block = table[place]
                is_owned = (state.header(block, SIZE)[0] & heap.OWNED).differs(0)
                is_root = (index_val(place) < older) | is_owned
                with when(is_root):
                    _push(words, room, block)
                with when(~is_root):
                    words[_slot_for(words, room, block)] = block

            def visit(_: object) -> list[ir.Value]:
                block = words[room + words[room]]
                words[room] -= 1
                size = state.header(block, SIZE)[0]
                with when((size & heap.HOLDS_ADDRESSES).differs(0)):
                    mark_all(block, (size >> FLAG_BITS) / WORD_BYTES)
                return []

            def mark_all(address: Val, length: Val) -> None:
                call(mark, [words.buffer, room.value, address.value, length.value])

            mark_all(roots, root_count)
            repeat_while(lambda _: words[room] > 0, [], visit)
            _free(work)
            _sweep(state, older, count)
        emit("func.return")
    return op


def _define_mark(module: ir.Module) -> ir.Operation:
    op = _define(module, "heap_mark", 3, 0)
    with _inside(op) as (words, (room, address, length)):
        with loop(atom(length.value)) as at:
            block = words.at(address)[at]
            with when(block.differs(0) & (block & (WORD_BYTES - 1)).equals(0)):
                is_young = words[_slot_for(words, room, block)].differs(0)
                with when(is_young), when((words.header(block, SIZE)[0] & _MARKED).equals(0)):
                    words.header(block, SIZE)[0] |= _MARKED
                    _push(words, room, block)
        emit("func.return")
    return op


def _push(words: _Words, room: Val, block: Val) -> None:
    words[room] += 1
    words[room + words[room]] = block


def _slot_for(words: _Words, room: Val, block: Val) -> Val:
    """Where the hash set has the block, or else has room for it."""

    def is_taken(slot: Val) -> Val:
        return words[slot].differs(0) & words[slot].differs(block)

    first = (block * _GOLDEN_RATIO >> 24) & (room - 1)
    (slot,) = repeat_while(
        lambda slot: is_taken(Val(slot[0])),
        [first.value],
        lambda slot: [((Val(slot[0]) + 1) & (room - 1)).value],
    )
    return Val(slot, INT64)


def _sweep(state: _Words, older: Val, count: Val) -> None:
    table, state[COUNT] = state.at(state[TABLE]), older
    with loop(atom(count.value), atom(older.value)) as place:
        block = table[place]
        size = state.header(block, SIZE)[0]
        is_live = (size & (_MARKED | heap.OWNED)).differs(0)
        with when(is_live):
            state.header(block, SIZE)[0] = size & ~_MARKED
            state.header(block, PLACE)[0], table[state[COUNT]] = state[COUNT], block
            state[COUNT] += 1
        with when(~is_live):
            state[BYTES] -= (size >> FLAG_BITS) + _OVERHEAD_BYTES
            _free(block - _HEADER_BYTES)


def use_pointers(module: ir.Module) -> None:
    """Turn the heap's addresses into LLVM's pointers, and its two services into calls of libc."""
    pointer, word = pointer_type(), integer_type(64)
    realloc = declare(module, "realloc", [pointer, word], [pointer])
    free = declare(module, "free", [pointer])

    def as_pointer(address: ir.Value) -> ir.Value:
        return emit("llvm.inttoptr", [address], [pointer]).result

    for op in walk(module.operation, "ng.block", "ng.realloc", "ng.free"):
        with ir.InsertionPoint(op), op.location:
            if op.name == "ng.block":
                results = [buffer_at(as_pointer(op.operands[1]), op.result.type)]
            elif op.name == "ng.free":
                results = list(call(free, [as_pointer(op.operands[0])]).results)
            else:
                start = call(realloc, [as_pointer(op.operands[0]), op.operands[1]]).result
                results = [emit("llvm.ptrtoint", [start], [word]).result]
        replace_op(op, results)
