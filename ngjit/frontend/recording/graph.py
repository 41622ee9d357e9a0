"""The program being traced: its module, its parameters, and the ways it can fail at run time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import CodeType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from mlir import ir

from ngjit.contract.abi import FAILURE_WORDS, MAIN_FUNCTION
from ngjit.contract.signature import (
    AnyHostCall,
    Failure,
    Guard,
    NativeSymbol,
    NewArray,
    NewScalar,
    Parameter,
    Source,
)
from ngjit.errors import SourceLine, UnsupportedError, user_line
from ngjit.frontend.recording.history import History, Lessons
from ngjit.frontend.recording.raising import raised_at
from ngjit.frontend.recording.sizes import Sizes
from ngjit.ir.attributes import RESULTS
from ngjit.ir.casts import to_word
from ngjit.ir.index import at_most, index_of, index_val, is_negative
from ngjit.ir.linear import Index
from ngjit.ir.operations import body, emit, function, location, update_signature
from ngjit.ir.scalar import Val
from ngjit.ir.types import integer_type

Part = TypeVar("Part")

# Compiling more than this would take minutes. Unrolled loops have a lower limit of their own.
MAX_TRACED_OPERATIONS = 25_000

_active = threading.local()


class Unrolled(NamedTuple):
    """A loop that ran at trace time, with all that it traced there."""

    where: SourceLine
    reason: str
    iterations: int = 0
    operations: int = 0


class Graph:
    def __init__(self, history: History, lessons: Lessons) -> None:
        self.history, self.lessons = history, lessons
        self.module = ir.Module.create()
        self.main = function(self.module, MAIN_FUNCTION, [])
        del self.main.attributes["sym_visibility"]
        self.guards: list[Guard] = []
        self.parameters: list[Parameter] = []
        self.failures: list[Failure] = []
        self.host_calls: list[AnyHostCall] = []
        self.symbols: dict[str, NativeSymbol] = {}
        self.holds: list[Hashable] = []  # the generator of each `ng.hold`
        self.operation_count = 0
        self.unrolled_iterations = 0
        self.unrolled: dict[Any, Unrolled] = {}  # by site
        # What is done on entry and exit would otherwise stand on the line that calls the function.
        self.relocated: dict[SourceLine, SourceLine] = {}
        self.is_past_limit = False
        self.is_dry_run = False  # some IR has been left out: see `ngjit.rules.common.dry_run`
        self.earlier_results: dict[Any, Any] = {}  # what stands in for it
        self.branches_on_types = 0  # uses of variants whose arms could not be flattened
        self.has_tables = False  # see `ngjit.frontend.calls.tables`
        self.stretchable: set[Index] = set()  # run-time extents that are broadcast if they are 1
        self.has_repeatable_calls = False  # see `Lessons.repeats_calls`
        self.has_early_objects = False  # see `Lessons.makes_objects_late`
        self.has_cautious_extents = False  # see `Lessons.trusts_trials`
        self.has_inlined_numba = False  # see `Lessons.calls_numba`
        self.counts_rows = False  # the ints in hand are positions in memory, so cannot overflow
        self.has_python = True  # at run time, which an export has not
        # What operators on numbers mean, where that is not what they mean in Python and NumPy.
        self.scalar_operator: Callable[..., Any] | None = None
        self.followed_packages: set[str] = set()  # see `ngjit.frontend.calls.libraries`
        self.managers: list[int] = []  # the parameters that hold entered context managers
        self.open_contexts: dict[int, list[Any]] = {}  # by the identity of their managers
        self.lock: Source | None = None  # see `Signature.lock`
        self.final_checks: list[Callable[[], None]] = []  # each may raise, once all is traced
        self.scalar_inputs: dict[Source, Any] = {}  # what the scalar parameters are in this call
        self.seen_after_failure: set[int] = set()  # positions of parameters
        self.carried_scalars: dict[Any, dict[str, Any]] = {}  # by loop, as they last settled
        self.merged: dict[int, tuple[Any, Any]] = {}  # by identity, each with a `Conflict` on it
        self.passed_on: dict[int, Any] = {}  # the arrays that were merged into those, by identity
        self.creations: dict[int, tuple[Any, frozenset[Any]]] = {}  # see `recording.creations`
        self.resized: list[Any] = []  # a container's type, for each change to its length
        self.iterations: list[Any] = []  # of the run-time containers whose items loops have taken
        # Told of each buffer that is about to be written, by rules that rely on its contents.
        self.write_watchers: list[Callable[[Any], None]] = []
        # Told just before each operation that may raise is emitted.
        self.failure_watchers: list[Callable[[], None]] = []
        # By identity: the library's function that each Python object was last given to, and where.
        self.last_calls: dict[int, tuple[str, SourceLine | None]] = {}
        self.recursive: set[CodeType] = set()  # functions that were inlined into themselves
        self.catcher: Any = None  # the innermost `try` or `with`: see `control.handlers`
        self.without_source: set[str] = set()  # files with functions that could not be rewritten
        self._parts: dict[type, Any] = {}
        self.sizes = Sizes(self)

    def attach(self, part: object) -> None:
        """Keep with the trace an object of a higher layer, which `part` then finds by its class."""
        self._parts[type(part)] = part

    def part(self, kind: type[Part]) -> Part:
        found: Part = self._parts[kind]
        return found

    def own(self, kind: type[Part]) -> Part:
        """The part of this class, which is made when it is first asked for."""
        if kind not in self._parts:
            self.attach(kind())
        return self.part(kind)

    def release(self) -> None:
        """Let go of the parts, which hold the caller's arrays."""
        self._parts.clear()
        self.creations.clear()
        self.failure_watchers.clear()
        self.earlier_results.clear()

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Make this the thread's current graph; on a normal exit, close the main function."""
        with _activated(self), ir.InsertionPoint(body(self.main)):
            yield
            for final_check in self.final_checks:
                final_check()
            emit("func.return")
        update_signature(self.main)
        results = (
            at
            for at, each in enumerate(self.parameters)
            if type(each) in (NewArray, NewScalar) and at not in self.seen_after_failure
        )
        RESULTS.set(self.main, results)

    def add_parameter(self, parameter: Parameter, type_: ir.Type) -> ir.Value:
        """Arrays and new scalars are flat buffers; scalar values and objects are scalars."""
        self.parameters.append(parameter)
        return body(self.main).add_argument(type_, ir.Location.unknown())

    def add_failure(self, failure: Failure) -> int:
        """Call this just before emitting the operation that may fail."""
        self._announce_failure()
        where = user_line()
        self.failures.append(lambda words: raised_at(where, failure(words)))
        number = len(self.failures)
        if self.catcher:
            self.catcher.offer_failure(number)
        return number

    @contextmanager
    def catching(self, catcher: Any) -> Iterator[None]:
        outer, self.catcher = self.catcher, catcher
        try:
            yield
        finally:
            self.catcher = outer

    def add_host_call(self, call: AnyHostCall) -> int:
        self._announce_failure()
        self.host_calls.append(call)
        return len(self.host_calls) - 1

    @contextmanager
    def unfailing(self) -> Iterator[None]:
        """Emit host calls that are taken never to raise, so need no checkpoint and no handler."""
        watchers, catcher = self.failure_watchers, self.catcher
        self.failure_watchers, self.catcher = [], None
        try:
            yield
        finally:
            self.failure_watchers, self.catcher = watchers, catcher

    def _announce_failure(self) -> None:
        for notify in self.failure_watchers:
            notify()


@contextmanager
def _activated(graph: Graph | None) -> Iterator[None]:
    outer, _active.graph = getattr(_active, "graph", None), graph
    try:
        yield
    finally:
        _active.graph = outer


def not_tracing() -> AbstractContextManager[None]:
    """Run code as it would run without the decorator."""
    return _activated(None)


def is_tracing() -> bool:
    return getattr(_active, "graph", None) is not None


def current_graph() -> Graph:
    graph: Graph | None = getattr(_active, "graph", None)
    if graph is None:
        raise escaped_error()
    return graph


def escaped_error() -> UnsupportedError:
    return UnsupportedError(
        "This value was made while ngjit traced a function, and means nothing outside that trace.",
        "Return it from the compiled function, and use the result.",
    )


def user_location() -> ir.Location:
    """Count one traced operation; as a context, put what is emitted on the user's line."""
    count_operations(1)
    line = user_line()
    return location([current_graph().relocated.get(line, line)] if line else [])


def count_operations(operations: int) -> None:
    graph = current_graph()
    graph.operation_count += operations
    if operations and graph.operation_count > MAX_TRACED_OPERATIONS:
        graph.is_past_limit = True
        remedy = "Compile the part that repeats, and call that from plain Python."
        if graph.without_source:
            remedy = "Without source, loops are unrolled: define the function in a file."
        raise UnsupportedError(
            f"This function is too large to compile: over {MAX_TRACED_OPERATIONS:,} operations.",
            remedy,
        )


def check(holds: Val, error: Callable[..., BaseException], *values: Val | Index) -> None:
    """At run time, raise `error(*values)` unless `holds`. Indices arrive as ints."""
    sizes = current_graph().sizes
    if holds.known or (verdict := sizes.decide(holds.value)):
        return
    if verdict is False:
        sizes.give_up()  # exact code has NumPy's own message
    if len(values) > FAILURE_WORDS:
        raise UnsupportedError(f"An exception can show at most {FAILURE_WORDS} run-time values.")
    dtypes = [value.dtype if isinstance(value, Val) else None for value in values]

    def failure(words: Any) -> BaseException:
        return error(*map(_decode_word, words, dtypes))

    words = [to_word(value if isinstance(value, Val) else index_val(value)) for value in values]
    emit("ng.check", [holds.value, *words], failure=current_graph().add_failure(failure))


def check_apart(holds: Callable[[], Val], error: Callable[[], BaseException]) -> None:
    """A case of the next check whose exception has another class, which a handler must know."""
    if current_graph().catcher:
        check(holds(), error)


def _decode_word(word: int, dtype: np.dtype[Any] | None) -> Any:
    return word if dtype is None else np.array([word], "<i8").view(dtype)[0]


def checked_position(index: Index, extent: Index, error: Callable[..., BaseException]) -> Index:
    """Wrap a negative subscript, and raise `error(index, extent)` if it is out of range."""
    if at_most(-extent, index) and at_most(index, extent - 1):
        return index + extent * is_negative(index)
    if isinstance(index, int) and isinstance(extent, int):
        raise error(index, extent)
    if isinstance(index, int) and current_graph().sizes.is_formula(extent):
        check(index_val(extent) > max(index, -index - 1), error, index, extent)
        return index + extent * is_negative(index)
    failure = current_graph().add_failure(lambda words: error(*words[:2]))
    operands = [index_val(index).value, index_val(extent).value]
    return index_of(emit("ng.index", operands, [integer_type(64)], failure=failure).result)
