"""A dict or a set as the library's algorithms see it, and those algorithms that are called.

One that only moves rows is the same for all tables whose rows are as wide. So it is traced once in
a process, and a program gets one copy of it, as a routine that the passes leave alone.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.contract.signature import ObjectAt
from ngjit.frontend.outside.inputs import held
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.recording.history import History
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.tracer import trace_call
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.ir.attributes import FALLBACK, RESULTS, ROUTINE
from ngjit.ir.control import LOOPS
from ngjit.ir.dialect import CHECKED_ARITHMETIC, emit_call
from ngjit.ir.editing import clone, erase_op, replace_op, replace_value
from ngjit.ir.heap.blocks import HOLDS_ADDRESSES, words_type
from ngjit.ir.index import index_val
from ngjit.ir.operations import attribute, body, emit, functions, terminator, update_signature, walk
from ngjit.ir.scalar import Val, operation
from ngjit.ir.types import integer_type
from ngjit.library import dicts, sets
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers.memory import Block, Header, Rows, current_heap

# The words of the header. ROWS and SLOTS each take two.
LENGTH, USED, MASK, SPARE, REMOVALS, ROWS, SLOTS = 0, 1, 2, 3, 4, 5, 7


class Column:
    """The first word of each row, as a Python int."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def __getitem__(self, position: Any) -> Any:
        return TracedScalar(self._rows.first_word(as_index(position)), is_python=True)

    def __setitem__(self, position: Any, word: Any) -> None:
        self._rows.set_first_word(as_index(position), index_val(as_index(word)))


def counter(word: int) -> Any:
    def write(storage: Storage, value: Any) -> None:
        storage.header[word] = as_index(value)

    return property(lambda storage: as_python_int(storage.header.count(word)), write)


class Storage:
    """Rows of `width` words, in a block with these flags. Each starts with a hash."""

    length, used, mask, removals = map(counter, (LENGTH, USED, MASK, REMOVALS))
    room = finger = counter(SPARE)  # of a dict, and of a set

    def __init__(self, header: Header, width: int, flags: int) -> None:
        self.header, self.width, self.flags = header, width, flags

    def _block(self, at: int) -> Block:
        block = Block(self.header, at, self.width if at == ROWS else 1)
        block.flags = self.flags if at == ROWS else self.flags & ~HOLDS_ADDRESSES
        return block

    @property
    def rows(self) -> Rows:
        return self._block(ROWS).rows()

    @property
    def hashes(self) -> Column:
        return Column(self.rows)

    @property
    def slots(self) -> Column:
        return Column(self._block(SLOTS).rows())

    def reserve(self, *counts: Any) -> None:
        """Room for this many rows, and slots."""
        for at, count in zip((ROWS, SLOTS), counts, strict=False):
            self._block(at).reserve(as_index(count))


def _call(algorithm: Callable[..., Any], table: Storage, *numbers: Any) -> Any:
    if type(table) is Storage:  # this is a routine already
        return call_algorithm(algorithm, table, *numbers)
    module, subject = current_graph().module, algorithm.__module__.rpartition(".")[2]
    name = f"{subject}_{algorithm.__name__.lstrip('_')}_{table.width}_{table.flags}"
    if name not in ir.SymbolTable(module.operation):
        source = ir.Module.parse(_routine(algorithm, name, table.width, table.flags, len(numbers)))
        with ir.InsertionPoint(module.body):
            clone(*functions(source))
    with user_location():
        header = emit("memref.cast", [table.header.memory()], [words_type()]).result
        words = [index_val(as_index(each)).value for each in numbers]
        call = emit_call(name, [current_heap().rows, header, *words], 1)
    return TracedScalar(Val(call.result), is_python=True)


@functools.cache
def _routine(algorithm: Callable[..., Any], name: str, width: int, flags: int, count: int) -> str:
    """Its parameters are the pool, the header and `count` ints. It gives an int, or 0 for None."""
    results: list[ir.Value] = []

    def trace() -> None:
        kinds = [words_type()] * 2 + [integer_type(64)] * count
        pool, header, *words = (
            current_graph().add_parameter(ObjectAt(held(name)), t) for t in kinds
        )
        numbers = (TracedScalar(Val(each), is_python=True) for each in words)
        result = call_algorithm(algorithm, Storage(Header(None, header), width, flags), *numbers)
        results[:] = [index_val(0 if result is None else as_index(result)).value]
        replace_value(current_heap().rows, pool)

    module = trace_call(trace, (), {}, History()).module
    (function,) = functions(module)
    _strip(function)
    erase_op(terminator(body(function)))
    with ir.InsertionPoint(body(function)):
        emit("func.return", results)
    update_signature(function)
    function.attributes["sym_name"] = attribute(name)
    function.attributes["sym_visibility"] = attribute("private")
    RESULTS.remove(function)
    ROUTINE.set(function, name)
    return str(module)


def _strip(function: ir.Operation) -> None:
    """Sizes of tables never overflow, and a failure's number would mean nothing in a program."""
    for op in walk(function, *CHECKED_ARITHMETIC):
        with ir.InsertionPoint(op):
            replace_op(op, [operation(CHECKED_ARITHMETIC[op.name], *map(Val, op.operands)).value])
    assert not walk(function, "ng.check", "ng.index")
    for op in walk(function, "ng.pool"):
        erase_op(op)
    for op in walk(function, *LOOPS):
        FALLBACK.set(op)


CALLED = (dicts.claim_entry, sets.clear, sets.resize, sets.free_slot, sets.next_to_pop)
for _each in CALLED:
    # A copy has no rule, so calling it traces its body.
    rule(_each)(functools.partial(_call, types.FunctionType(_each.__code__, _each.__globals__)))
