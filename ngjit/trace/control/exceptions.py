"""Exceptions on paths that are taken only at run time, and the handlers that would miss them."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ngjit import ops
from ngjit.abi import FAILURE_WORDS
from ngjit.errors import UnsupportedError
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL
from ngjit.signature import Failure
from ngjit.trace.calls import call
from ngjit.trace.constants import TRACERS_EXCEPTIONS
from ngjit.trace.control.messages import Deferred, builder_of, is_pending
from ngjit.trace.graph import check, current_graph, is_tracing
from ngjit.trace.inputs import current_inputs
from ngjit.trace.outside import changes
from ngjit.trace.provenance import is_user_class
from ngjit.trace.proxies import real_of
from ngjit.trace.raising import attributes_of, last_users_line, raised_at, recreate
from ngjit.trace.registry import FUNCTIONS
from ngjit.trace.scalar import TracedScalar
from ngjit.trees import leaves

USERS_EXCEPTIONS = (Exception, SystemExit)
_RECIPE = "_ngjit_recipe"


def raised_by(code: Callable[[], Any]) -> BaseException | None:
    """Run `code`; give the exception that it would also raise without the decorator."""
    try:
        code()
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS as error:
        return error
    return None


def exception_class(kind: Any) -> Any:
    """What to call for `raise kind(...)`: a constructor must not see run-time values yet."""
    if not (isinstance(kind, type) and issubclass(kind, USERS_EXCEPTIONS)):
        return kind

    def make_exception(*args: Any, **kwargs: Any) -> Any:
        if not is_pending((args, kwargs)):
            return call(kind, *args, **kwargs)
        stand_in = kind.__new__(kind, *args)
        vars(stand_in)[_RECIPE] = Deferred(kind, args, kwargs)
        return stand_in

    return make_exception


def raise_at_run_time(error: BaseException) -> None:
    """Emit an operation that ends the program with a new exception like `error`."""
    recipe = vars(error).get(_RECIPE) or Deferred(
        functools.partial(recreate, type(error)), (error.args, attributes_of(error)), {}
    )
    where = last_users_line(error)
    shown: list[Any] = []
    build = builder_of(recipe, shown)

    def make(*values: Any) -> BaseException:
        return raised_at(where, build(iter(values)))

    def throw(*values: Any) -> None:
        raise make(*(each.copy() if isinstance(each, np.ndarray) else each for each in values))

    are_words = all(isinstance(each, TracedScalar) and each.dtype.kind != "c" for each in shown)
    if are_words and len(shown) <= FAILURE_WORDS:
        kinds = [each.real_type for each in shown]
        numbers = [each.number for each in shown]
        check(constant(False, BOOL), lambda *n: make(*map(operator.call, kinds, n)), *numbers)
    else:
        FUNCTIONS[ops.host_call](throw, *shown)
        check(constant(False, BOOL), _unreachable)


def _unreachable() -> AssertionError:
    return AssertionError("the failure before this one is certain")


def without_pending_values(error: BaseException) -> BaseException:
    """For an exception that leaves the function on every path that gets this far."""
    if _RECIPE not in vars(error):
        return error
    raise_at_run_time(error)
    return _unreachable()


class _Hazards:
    """What may raise at run time, among the operations traced from now on."""

    def __init__(self) -> None:
        self._graph = current_graph()
        self._counts = len(self._graph.failures), len(self._graph.host_calls)

    def reaching(self, handled: Callable[[], Any]) -> str | None:
        """Name one that `except handled():` could catch."""
        if len(self._graph.host_calls) > self._counts[1]:
            return "an exception"
        kinds = [_kind_of(failure) for failure in self._graph.failures[self._counts[0] :]]
        caught = (
            kind for kind in kinds if kind not in TRACERS_EXCEPTIONS and issubclass(kind, handled())
        )
        return next((kind.__name__ for kind in caught), None)


def _kind_of(failure: Failure) -> type[BaseException]:
    try:
        return type(failure([0] * FAILURE_WORDS))
    except Exception:  # a constructor that rejects these made-up values
        raise UnsupportedError("A run-time exception inside `try` is not supported.") from None


@contextlib.contextmanager
def handled(kinds: Callable[[], Any]) -> Iterator[None]:
    """Around the body of a `try`: a run-time failure ends the program, and skips its handlers."""
    hazards = _Hazards() if is_tracing() else None

    def refuse_hazards() -> None:
        if hazards and (name := hazards.reaching(kinds)):
            raise UnsupportedError(
                f"The code in this `try` may raise {name} at run time, and compiled code cannot "
                "run an `except` handler.",
                "Test for the condition with `if`, or catch the exception outside the function.",
            )

    try:
        yield
    except TRACERS_EXCEPTIONS:
        raise
    except Exception:
        refuse_hazards()
        raise
    refuse_hazards()


def managed(manager: Any) -> Any:
    """A `with` may be a `try` by another name."""
    if not is_tracing():
        return manager
    real = real_of(manager)
    if type(real) is contextlib.suppress:
        return _suppressing(real)
    is_generator = isinstance(real, contextlib._GeneratorContextManager)
    return _watched(manager) if is_generator or is_user_class(type(real)) else manager


@contextlib.contextmanager
def _watched(manager: Any) -> Iterator[Any]:
    """The manager never sees what stops the tracer, which it might suppress."""
    stop: BaseException | None = None
    with manager as entered:
        hazards = _Hazards()
        try:
            yield entered
        except TRACERS_EXCEPTIONS as error:
            stop = error
        finally:
            if stop is None and (name := hazards.reaching(lambda: BaseException)):
                stop = UnsupportedError(
                    f"The code in this `with` may raise {name} at run time, and compiled code "
                    "would then skip the context manager's exit.",
                    "Move the `with` out of the compiled function.",
                )
    if stop is not None:
        raise stop


@contextlib.contextmanager
def _suppressing(manager: Any) -> Iterator[None]:
    try:
        with handled(lambda: manager._exceptions):
            yield
    except TRACERS_EXCEPTIONS:
        raise
    except manager._exceptions:
        pass


class Cleanup:
    """Made before a `try`, and entered around its `finally`, which a failure would skip."""

    def __init__(self) -> None:
        self._hazards = _Hazards() if is_tracing() else None

    def __enter__(self) -> None:
        if self._hazards and self._hazards.reaching(lambda: BaseException):
            self._written: list[Any] = []
            self._kept: list[Any] = []
            current_graph().write_watchers.append(self._written.append)
            self._before = self._effects()
        else:
            self._hazards = None

    def _effects(self) -> tuple[Any, ...]:
        values = leaves([each for _, _, each in changes(current_inputs())])
        self._kept += values  # so that no identity is used twice
        return len(self._written), len(current_graph().host_calls), list(map(id, values))

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if self._hazards and kind is None and self._effects() != self._before:
            raise UnsupportedError(
                "The code in this `try` may raise at run time, and compiled code would then skip "
                "the `finally` block.",
                "Move the `try` out of the compiled function.",
            )
