"""Tracing one call of a function into a module and the signature under which it is right."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from mlir import ir

from ngjit import error_state
from ngjit.contract.signature import Argument, Result, Signature
from ngjit.errors import UnsupportedError, definition_line, user_line
from ngjit.frontend.calls.dispatch import call_decorated
from ngjit.frontend.calls.functions import nesting_error
from ngjit.frontend.calls.generators import refuse_suspending
from ngjit.frontend.calls.protocols import FORWARDING
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS, without_pending_values
from ngjit.frontend.control.hooks import CONTROL_HOOKS
from ngjit.frontend.control.recursion.decision import RECURSION, inline_instead
from ngjit.frontend.control.sites import unroll_origin
from ngjit.frontend.control.variants.splitting import SPLITTER
from ngjit.frontend.outside.inputs import Inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS, NeedsConstant
from ngjit.frontend.recording.creations import Outside
from ngjit.frontend.recording.graph import Graph, Unrolled
from ngjit.frontend.recording.history import EXACT_LAYOUTS, History, Layout, Lessons, Retrace
from ngjit.frontend.recording.raising import last_users_line
from ngjit.frontend.recording.registry import CONTAINER_RULES
from ngjit.frontend.results.arrays import ArrayResults
from ngjit.frontend.results.checkpoints import Checkpoints
from ngjit.frontend.results.describe import Results
from ngjit.immutable import immutable
from ngjit.ir.analyses import Analyses


@immutable()
class TracedProgram:
    module: ir.Module
    signature: Signature
    layout: Layout
    unrolled: tuple[Unrolled, ...] = ()


def trace_call(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    history: History,
    lessons: Lessons | None = None,
) -> TracedProgram:
    """Trace until an attempt has all that it needs to know. Call this inside an `ir_session`."""
    error_state.require_harmless()
    refuse_suspending(function)
    lessons, history.exact_at = lessons or Lessons(), None
    try:
        return _trace(function, args, kwargs, history, lessons)
    except UnsupportedError:
        others = []
        if lessons.promoted or lessons.containers or lessons.has_texts:
            # Unrolled code can do more with a list, such as take it for a shape.
            others.append(Lessons(avoids_containers=True))
        if lessons.carries_instances:
            others.append(Lessons(holds_instances=True))
        for other in others:
            vars(lessons).update(vars(other))
            with suppress(UnsupportedError):
                return _trace(function, args, kwargs, history, lessons)
        raise


def _trace(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], history: History, lessons: Lessons
) -> TracedProgram:
    while True:
        attempt = _Attempt(Graph(history, lessons))
        try:
            with Analyses(), np.errstate():  # which undoes a traced `np.seterr`
                return attempt.program(function, args, kwargs)
        except Retrace:
            pass
        except NeedsConstant as request:
            attempt.learn_from(request)
        except UnsupportedError as error:
            if lessons.call_instead(attempt.graph.recursive):
                continue
            if attempt.graph.sizes:
                lessons.become_exact()
            elif not (attempt.treat_libraries_otherwise() or inline_instead(lessons, error)):
                raise
        except RecursionError:
            if not lessons.call_instead(attempt.graph.recursive):
                raise nesting_error() from None
        finally:
            attempt.graph.release()


class _Attempt:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.inputs = Inputs(graph)
        self.arrays = ArrayResults(self.inputs)
        self.checkpoints = Checkpoints(self.inputs, self.arrays)
        for part in (self.inputs, self.checkpoints, FORWARDING, CONTROL_HOOKS, SPLITTER, RECURSION):
            graph.attach(part)
        graph.failure_watchers.append(self.checkpoints.take)

    def learn_from(self, request: NeedsConstant) -> None:
        """Make the next attempt know the requested value, or say why none can."""
        lessons, error = self.graph.lessons, request.error
        if request.sizes and not (request.reads_data or request.control_flow):
            lessons.exact |= request.sizes
            self.graph.history.exact_at = error.where
            return
        if unroll_origin(request, lessons):
            return
        if not request.reads_data and not request.sources <= lessons.specialised:
            lessons.specialised |= request.sources
            return
        if self.graph.sizes:
            lessons.become_exact()
            return
        if lessons.fall_back_on_variants():
            return
        if self.graph.has_tables and not lessons.avoids_tables:
            lessons.avoids_tables = True
            return
        if self.graph.has_repeatable_calls and not lessons.repeats_calls:
            lessons.repeats_calls = True
            return
        if self.treat_libraries_otherwise() or lessons.call_instead(self.graph.recursive):
            return
        if inline_instead(lessons, error):
            return
        if error.where and error.where.file in self.graph.without_source:
            error = UnsupportedError(
                f"{error.reason} A branch or a loop on data needs the function's source, which is "
                "not available or no longer matches the running code.",
                "Define the function in a file or a notebook cell, and reload it after editing.",
                error.where,
            )
        raise error.with_traceback(request.__traceback__) from None

    def treat_libraries_otherwise(self) -> bool:
        """A refusal may come of how a library's code was taken. Is there another way to try?"""
        graph, lessons = self.graph, self.graph.lessons
        if graph.has_cautious_extents:
            lessons.trusts_trials = True
        elif graph.followed_packages:
            lessons.unfollowed |= graph.followed_packages
        elif graph.has_inlined_numba and graph.has_python:
            lessons.calls_numba = True
        elif graph.has_early_objects:
            lessons.makes_objects_late = True
        else:
            return False
        return True

    def program(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> TracedProgram:
        graph = self.graph
        if (caller := user_line()) and (definition := definition_line(function)):
            graph.relocated[caller] = definition
        with graph.recording():
            with _discarding_dry_run(graph):
                result = self._run(function, args, kwargs)
            on_failure = self.checkpoints.recovery()
            self.arrays.replace_allocations()
        if (
            not (graph.history.dynamic or graph.sizes.expected)
            and graph.sizes.layout in graph.history.layouts[:EXACT_LAYOUTS]
        ):
            graph.sizes.give_up()
        lists = graph.guards, graph.parameters, graph.failures, graph.host_calls
        guards, parameters, failures, host_calls = (tuple[Any, ...](each) for each in lists)
        ending = (
            result,
            failures,
            host_calls,
            on_failure,
            graph.lock,
            tuple(graph.symbols.values()),
        )
        signature = Signature(len(args), tuple(kwargs), guards, parameters, *ending)
        return TracedProgram(
            graph.module, signature, graph.sizes.layout, tuple(graph.unrolled.values())
        )

    def _run(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Result:
        lift = self.inputs.lift
        outside = (each for each in self.graph.lessons.promoted if isinstance(each, Outside))
        for each in sorted(outside, key=lambda each: not each.is_whole):
            CONTAINER_RULES[Outside](each)
        names = _parameter_names(function, len(args)) + list(kwargs)
        values = [*args, *kwargs.values()]
        lifted = [lift(value, Argument(at, names[at])) for at, value in enumerate(values)]
        keywords = dict(zip(kwargs, lifted[len(args) :], strict=True))
        try:
            value = call_decorated(function, *lifted[: len(args)], **keywords)
        except TRACERS_EXCEPTIONS:
            raise
        except USERS_EXCEPTIONS as error:
            self.graph.sizes.give_up()
            return self._raise_after_effects(without_pending_values(error))
        self.inputs.arrays.add_guards(self.inputs.arrays.written())
        return Results(self.inputs, self.arrays).returning(value, changes(self.inputs))

    def _raise_after_effects(self, error: BaseException) -> Result:
        """What came before the exception must still happen, or may fail first: compile that."""
        written, changed = self.inputs.arrays.written(), list(changes(self.inputs))
        graph = self.graph
        has_effects = written or changed or graph.host_calls or graph.holds or graph.failures
        if not has_effects and all(type(each) in (str, int) for each in error.args):
            raise error
        self.inputs.arrays.flags_matter = True
        self.inputs.arrays.add_guards(written)
        return Results(self.inputs, self.arrays).raising(error, last_users_line(error), changed)


@contextmanager
def _discarding_dry_run(graph: Graph) -> Iterator[None]:
    """Its IR is incomplete, so all that it can teach is that a limit is passed."""
    before = graph.lessons.copy()
    try:
        yield
    except (Exception, *TRACERS_EXCEPTIONS):
        if graph.is_past_limit or not graph.is_dry_run:
            raise
    if graph.is_dry_run:
        vars(graph.lessons).update(vars(before), builds_all=True)
        raise Retrace


def _parameter_names(function: Any, count: int) -> list[str]:
    code = getattr(function, "__code__", None)
    names = list(code.co_varnames[: code.co_argcount]) if code else []
    return (names + [f"argument {at}" for at in range(len(names), count)])[:count]
