"""Exceptions on paths that are taken only at run time."""

from __future__ import annotations

import operator
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit import ops
from ngjit.contract.abi import FAILURE_WORDS
from ngjit.errors import is_algorithm_file, is_library_file
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.messages import (
    Deferred,
    builder_of,
    deferred,
    is_pending,
    recipe_of,
    stand_in_for,
)
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.frontend.recording.raising import UnreachableError
from ngjit.frontend.recording.registry import FUNCTIONS
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import on_each_arm
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL

USERS_EXCEPTIONS = (Exception, SystemExit)


class RaisedByHost(Exception):
    """Stands for what a host call has raised, whose class is known only at run time."""


class TooDeepError(RuntimeError):
    """Stands for a run-time RecursionError, as a real one would stop the tracer."""

    __class__ = property(lambda self: RecursionError)


def _is_of_run_time(error: BaseException) -> bool:
    """Is it an exception of the running program, which a handler raises again?"""
    return isinstance(error, UnreachableError) or recipe_of(error) is not None


def raised_by(code: Callable[[], Any]) -> BaseException | None:
    """Run `code`; give the exception that it would also raise without the decorator."""
    try:
        code()
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        file = frame.f_code.co_filename
        if is_library_file(file) and not is_algorithm_file(file) and not _is_of_run_time(error):
            current_graph().sizes.give_up()  # a rule may not raise it for exact sizes
        return error
    return None


def exception_class(kind: Any) -> Any:
    """What to call for `raise kind(...)`: a constructor must not see run-time values yet."""
    if not (isinstance(kind, type) and issubclass(kind, USERS_EXCEPTIONS)):
        return kind

    def make_exception(*args: Any, **kwargs: Any) -> Any:
        if not is_pending((args, kwargs)):
            return call(kind, *args, **kwargs)
        return stand_in_for(kind, args, Deferred(kind, args, kwargs))

    return make_exception


def raise_at_run_time(error: BaseException) -> None:
    """Emit an operation that raises a new exception like `error`."""
    graph, is_opaque = current_graph(), isinstance(error, RaisedByHost)
    if not is_opaque and graph.catcher and graph.catcher.offer_error(error):
        _end_path()
        return
    shown: list[Any] = []
    build = builder_of(deferred(error), shown)

    def make(*values: Any) -> BaseException:
        made: BaseException = build(iter(values))
        return made

    def throw(*values: Any) -> None:
        raise make(*(each.copy() if isinstance(each, np.ndarray) else each for each in values))

    are_words = all(isinstance(each, TracedScalar) and each.dtype.kind != "c" for each in shown)
    with graph.catching(graph.catcher if is_opaque else None):
        if are_words and len(shown) <= FAILURE_WORDS and not is_opaque:
            kinds = [each.real_type for each in shown]
            numbers = [each.number for each in shown]
            check(constant(False, BOOL), lambda *n: make(*map(operator.call, kinds, n)), *numbers)
        else:
            on_each_arm(FUNCTIONS[ops.host_call], throw, *shown)
            _end_path()


def _end_path() -> None:
    with current_graph().catching(None):
        check(constant(False, BOOL), _unreachable)


def _unreachable() -> AssertionError:
    return AssertionError("the failure before this one is certain")


def without_pending_values(error: BaseException) -> BaseException:
    """For an exception that leaves the function on every path that gets this far."""
    if not (recipe_of(error) or recipe_of(error.__cause__)):
        return error
    raise_at_run_time(error)
    return _unreachable()
