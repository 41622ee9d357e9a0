"""Tracing one call of a function into a module and the signature under which it is right."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from ngjit.errors import CompilerError, SourceLine, UnsupportedError, is_library_file
from ngjit.ir.context import forget_ir
from ngjit.signature import Argument, Result, Signature
from ngjit.trace.array import Buffer
from ngjit.trace.calls import call_decorated
from ngjit.trace.constants import NeedsConstant
from ngjit.trace.control.exceptions import without_pending_values
from ngjit.trace.control.sites import unroll_origin
from ngjit.trace.functions import nesting_error
from ngjit.trace.graph import Graph
from ngjit.trace.history import History, Retrace
from ngjit.trace.input_arrays import Span, possible_buffers
from ngjit.trace.inputs import Inputs
from ngjit.trace.intercepted import floating_point_error
from ngjit.trace.outside import changes
from ngjit.trace.results import Results

__all__ = ["History", "TracedProgram", "trace_call"]


@dataclass(frozen=True)
class TracedProgram:
    module: ir.Module
    signature: Signature


def trace_call(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], history: History
) -> TracedProgram:
    """Trace until an attempt has all that it needs to know. Call this inside an `ir_session`."""
    if not {"raise", "call"}.isdisjoint(np.geterr().values()):
        raise floating_point_error()
    shared_spans: list[Span] = []
    while True:
        graph = Graph(history)
        graph.inputs = Inputs(graph, shared_spans)
        try:
            with graph.recording():
                result = _Attempt(graph).run(function, args, kwargs)
            guards, parameters = tuple(graph.guards), tuple(graph.parameters)
            effects = tuple(graph.failures), tuple(graph.host_calls)
            signature = Signature(len(args), tuple(kwargs), guards, parameters, result, *effects)
            return TracedProgram(graph.module, signature)
        except Retrace:
            pass
        except NeedsConstant as request:
            _specialise(request, graph)
        except RecursionError:
            raise nesting_error() from None
        finally:
            forget_ir()
            graph.inputs = None


def _specialise(request: NeedsConstant, graph: Graph) -> None:
    """Make the next attempt know the requested value, or say why none can."""
    specialised, error = graph.history.specialised, request.error
    if unroll_origin(request, graph.history):
        return
    if not request.reads_data and not request.sources <= specialised:
        specialised |= request.sources
        return
    if error.where and error.where.file in graph.inputs.without_source:
        error = UnsupportedError(
            f"{error.reason} A branch or a loop on data needs the function's source, which is "
            "not available or no longer matches the running code.",
            "Define the function in a file or a notebook cell, and reload it after editing.",
            error.where,
        )
    raise error.with_traceback(request.__traceback__) from None


class _Attempt:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.inputs: Inputs = graph.inputs
        self.written: set[Buffer] = set()
        graph.write_watchers.append(self.written.add)

    def run(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
        lift = self.inputs.lift
        names = _parameter_names(function, len(args)) + list(kwargs)
        values = [*args, *kwargs.values()]
        lifted = [lift(value, Argument(at, names[at])) for at, value in enumerate(values)]
        keywords = dict(zip(kwargs, lifted[len(args) :], strict=True))
        try:
            value = call_decorated(function, *lifted[: len(args)], **keywords)
        except (UnsupportedError, CompilerError, RecursionError):
            raise
        except Exception as error:
            return self._raise_after_effects(without_pending_values(error))
        self.inputs.arrays.add_guards(self._written_inputs())
        return Results(self.inputs).returning(value, changes(self.inputs))

    def _written_inputs(self) -> set[Buffer]:
        members = self.inputs.arrays.members
        written = {each for buffer in self.written for each in possible_buffers(buffer)}
        return {buffer for buffer in members if buffer.is_written or buffer in written}

    def _raise_after_effects(self, error: Exception) -> Result:
        """What came before the exception must still happen, or may fail first: compile that."""
        written, changed = self._written_inputs(), list(changes(self.inputs))
        has_effects = written or changed or self.graph.host_calls or self.graph.failures
        if not has_effects and all(type(each) in (str, int) for each in error.args):
            raise error
        self.inputs.arrays.flags_matter = True
        self.inputs.arrays.add_guards(written)
        return Results(self.inputs).raising(error, _raised_at(error), changed)


def _raised_at(error: Exception) -> SourceLine | None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [SourceLine(frame.f_code.co_filename, line) for frame, line in frames]
    return next((line for line in reversed(lines) if not is_library_file(line.file)), None)


def _parameter_names(function: Any, count: int) -> list[str]:
    code = getattr(function, "__code__", None)
    names = list(code.co_varnames[: code.co_argcount]) if code else []
    return (names + [f"argument {at}" for at in range(len(names), count)])[:count]
