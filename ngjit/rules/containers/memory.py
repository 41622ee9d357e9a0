"""A trace's view of the heap, and the growable block of rows in which a container keeps items."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.array import Buffer
from ngjit.frontend.values.kept import array_pool
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.control import when
from ngjit.ir.heap.blocks import HOLDS_ADDRESSES, OWNED, WORD_BYTES, block_at, new_pool, resize
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import ancestors, body
from ngjit.ir.scalar import Val, maximum, minimum
from ngjit.ir.types import INT64, integer_type
from ngjit.ir.view import load, on_stack, store
from ngjit.rules.common.algorithms import call_algorithm

MAX_LENGTH = (1 << 46) - 1  # room for more items than this is sure to be refused
MIN_CAPACITY = 4


def at_start() -> ir.InsertionPoint:
    return ir.InsertionPoint.at_block_begin(body(current_graph().main))


def is_in_main() -> bool:
    around = list(ancestors(ir.InsertionPoint.current.block.owner.operation))
    return current_graph().main in around and not any(map(ROUTINE.is_on, around))


class Heap:
    """One for each attempt at a trace. Its three pools never share a block."""

    def __init__(self) -> None:
        with at_start():
            self.headers, self.rows, self.arrays = new_pool(), new_pool(), array_pool()
        # It stands for every array that containers hold, and lists those that are inputs.
        self.kept = Buffer(self.arrays, may_be=[Buffer(self.arrays)])
        self.holds_arrays = False


def current_heap() -> Heap:
    return current_graph().own(Heap)


class Header:
    """A container's few words of state. Those of a container that is known by one name throughout
    are on the stack, where LLVM can keep them in registers; the others have an `address`.
    """

    def __init__(self, address: Val | None, local: ir.Value | None = None) -> None:
        self.address, self._local = address, local

    @classmethod
    def new(cls, words: int, is_shared: bool) -> Header:
        """It starts as zeros. One on the stack is not cleared when a loop comes to it again."""
        if is_shared:
            size = index_val(words * WORD_BYTES)
            return cls(resize(current_heap().headers, index_val(0), size, HOLDS_ADDRESSES))._zeroed(
                words
            )
        with at_start():
            return cls(None, on_stack(integer_type(64), words))._zeroed(words)

    def _zeroed(self, words: int) -> Header:
        for word in range(words):
            self[word] = 0
        return self

    def memory(self) -> ir.Value:
        return (
            self._local if self.address is None else block_at(current_heap().headers, self.address)
        )

    def __getitem__(self, word: int) -> Val:
        return Val(load(self.memory(), word), INT64)

    def __setitem__(self, word: int, value: Val | Index) -> None:
        store((value if isinstance(value, Val) else index_val(value)).value, self.memory(), word)

    def count(self, word: int) -> Index:
        """The word as a length, in a shape from which proofs can read its range."""
        return atom((self[word] & MAX_LENGTH).value)


class Block:
    """Rows of `width` words, whose address and capacity are words `at` and `at + 1` of a header."""

    def __init__(self, header: Header, at: int, width: int, holds_addresses: bool = False) -> None:
        self._header, self._at, self._width = header, at, width
        self.flags = HOLDS_ADDRESSES * holds_addresses | OWNED * (header.address is None)

    def reserve(self, count: Index) -> None:
        """Make room for this many rows. Growing at least doubles it, and keeps what it holds."""
        header, at = self._header, self._at
        capacity, wanted = header[at + 1], index_val(count)
        with when(wanted > capacity):
            capacity = minimum(maximum(maximum(capacity * 2, wanted), MIN_CAPACITY), MAX_LENGTH)
            size = capacity * (self._width * WORD_BYTES)
            header[at] = resize(current_heap().rows, header[at], size, self.flags)
            header[at + 1] = capacity

    def rows(self, start: Index = 0) -> Rows:
        return Rows(block_at(current_heap().rows, self._header[self._at]), self._width, start)


def call_on_rows(algorithm: Callable[..., Any], rows: Rows, *arguments: Any) -> Any:
    """`call_algorithm`, for one that computes nothing but positions, and runs no user's code."""
    graph = current_graph()
    outer, graph.counts_rows = graph.counts_rows, True
    try:
        return call_algorithm(algorithm, rows, *arguments)
    finally:
        graph.counts_rows = outer


Row = tuple[TracedScalar, ...]


class Rows:
    """What the library's algorithms move rows through, unchecked, until the block next grows."""

    def __init__(self, words: ir.Value, width: int, start: Index) -> None:
        self._words, self._width, self._start = words, width, start

    def _places(self, position: Index) -> list[Index]:
        return [(self._start + position) * self._width + at for at in range(self._width)]

    def read(self, position: Index) -> Row:
        with user_location():
            words = [Val(load(self._words, place), INT64) for place in self._places(position)]
        return tuple(map(TracedScalar, words))

    def write(self, position: Index, row: Sequence[Any]) -> None:
        with user_location():
            for word, place in zip(row, self._places(position), strict=True):
                store(word.number.value, self._words, place)

    def first_word(self, position: Index) -> Val:
        with user_location():
            return Val(load(self._words, self._places(position)[0]), INT64)

    def set_first_word(self, position: Index, word: Val) -> None:
        with user_location():
            store(word.value, self._words, self._places(position)[0])

    def __getitem__(self, position: Any) -> Row:
        return self.read(as_index(position))

    def __setitem__(self, position: Any, row: Row) -> None:
        self.write(as_index(position), row)
