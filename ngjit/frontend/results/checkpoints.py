"""Changes to outside objects that were made before an exception stay made.

They are carried out when the call ends. So before anything that may raise, if they are not as they
were at the last checkpoint, the program saves the values in them and the number of a new one. The
signature's `on_failure` carries out the changes of the checkpoint that was reached last.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from mlir import ir

from ngjit.contract.signature import (
    Constant,
    NewScalar,
    ParameterObject,
    Raised,
    Rebuilt,
    Result,
    TupleOf,
)
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.outside.inputs import Inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.arrays import ArrayResults
from ngjit.frontend.results.describe import Results
from ngjit.ir.index import index_val
from ngjit.ir.operations import ancestors, body
from ngjit.ir.types import buffer_type, integer_type
from ngjit.ir.view import store
from ngjit.trees import leaves

# Each checkpoint lists all changes so far. Describing this many costs as much as one operation.
_VALUES_PER_OPERATION = 20


class Checkpoints:
    def __init__(self, inputs: Inputs, arrays: ArrayResults) -> None:
        self._inputs, self._arrays, self._graph = inputs, arrays, inputs.graph
        self._effects: list[Result] = []
        self._progress: ir.Value | None = None
        self._block = body(self._graph.main)  # of the user's innermost loop or branch
        self._saved: tuple[list[Any], list[Any]] | None = [], []  # None if it depends on the path
        self._scalars: dict[int, tuple[Any, Result]] = {}  # those saved on every path to here
        self._is_busy = False

    def take(self) -> None:
        if self._is_busy:  # saving an array may itself take a host call
            return
        pending = list(changes(self._inputs))
        values = leaves([each for _, _, each in pending])
        sources = [source for _, source, _ in pending]
        saved = self._saved
        if saved and saved[0] == sources and is_same_list(saved[1], values):
            return
        self._is_busy, self._saved = True, (sources, values)
        self._graph.operation_count += len(values) // _VALUES_PER_OPERATION
        try:
            with self._insertion_point():
                results = Results(self._inputs, self._arrays, self._scalars)
                self._effects.append(results.returning(None, pending))
                store(index_val(len(self._effects)).value, self._progress_box(), 0)
        finally:
            self._is_busy = False

    def _progress_box(self) -> ir.Value:
        if self._progress is None:
            type_ = buffer_type(integer_type(64), 1)
            self._progress = self._graph.add_parameter(NewScalar(int), type_)
        return self._progress

    def _insertion_point(self) -> ir.InsertionPoint:
        """Outside any loop or scalar function that a rule is building."""
        inner = ancestors(ir.InsertionPoint.current.block.owner.operation)
        around = (op for op in inner if op.parent is not None and op.block == self._block)
        return ir.InsertionPoint(next(around, self._block))

    @contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        """Trace one of the user's blocks, which may not run."""
        outer, saved, scalars = self._block, self._saved, self._scalars
        if self._graph.main in ancestors(block.owner.operation):
            self._block, self._scalars = block, dict(scalars)
        try:
            with ir.InsertionPoint(block):
                yield
        finally:
            self._block, self._scalars = outer, scalars
            self._saved = saved if self._saved is saved else None

    def recovery(self) -> Result | None:
        """What to build after a failure. The parameters in it become ones that the caller sees."""
        parts = [self._stores()] if self._progress is not None else []
        if managers := self._graph.managers:
            self._graph.seen_after_failure.update(managers)
            parts.append(Rebuilt(_leave_managers, (Raised(), *map(ParameterObject, managers))))
        return TupleOf(tuple(parts)) if parts else None

    def _stores(self) -> Result:
        assert self._progress is not None
        progress = self._progress.arg_number
        positions = sorted({progress, *(at for each in self._effects for at in _positions(each))})
        self._graph.seen_after_failure.update(positions)
        recover = functools.partial(_recover, self._effects, positions, progress)
        return Rebuilt(recover, tuple(map(ParameterObject, positions)))


def current_checkpoints() -> Checkpoints:
    return current_graph().part(Checkpoints)


def _leave_managers(error: BaseException, *cells: Any) -> None:
    """Leave those that are still entered, the innermost first, as Python would."""
    with ExitStack() as entered:
        for (exits,) in cells:
            if exits:
                entered.push(exits.pop())
        raise error
    raise suppression_error(error)


def suppression_error(error: BaseException) -> UnsupportedError:
    return UnsupportedError(
        f"A context manager suppressed {error!r}, which ngjit could not foresee from its class.",
        "Write `try` and `except`, or move the `with` out of the compiled function.",
    )


def _positions(result: Result) -> list[int]:
    if isinstance(result, Constant | ParameterObject | Raised):
        return [result.position] if isinstance(result, ParameterObject) else []
    parts = result.items if isinstance(result, TupleOf) else result.parts
    return [at for part in parts for at in _positions(part)]


def _recover(
    effects: Sequence[Result], positions: Sequence[int], progress: int, *objects: Any
) -> None:
    parameters = dict(zip(positions, objects, strict=True))

    def build(result: Result) -> Any:
        if isinstance(result, Constant):
            return result.value
        if isinstance(result, ParameterObject):
            return parameters[result.position]
        assert not isinstance(result, Raised)
        if isinstance(result, TupleOf):
            return tuple(map(build, result.items))
        return result.build(*map(build, result.parts))

    if parameters[progress]:
        build(effects[parameters[progress] - 1])
