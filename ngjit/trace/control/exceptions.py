"""Exceptions on paths that are taken only at run time, and the handlers that would miss them."""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from ngjit.abi import FAILURE_WORDS
from ngjit.errors import CompilerError, UnsupportedError
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL
from ngjit.signature import Failure
from ngjit.trace.calls import call, outside_write_count
from ngjit.trace.control.messages import Deferred, builder_of, is_pending
from ngjit.trace.graph import check, current_graph, is_tracing

_OURS = (UnsupportedError, CompilerError, RecursionError)
_RECIPE = "_ngjit_recipe"


def raised_by(code: Callable[[], Any]) -> Exception | None:
    """Run `code`; give the exception that it would also raise without the decorator."""
    try:
        code()
    except _OURS:
        raise
    except Exception as error:
        return error
    return None


def exception_class(kind: Any) -> Any:
    """What to call for `raise kind(...)`: a constructor must not see run-time values yet."""
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return kind

    def make_exception(*args: Any, **kwargs: Any) -> Any:
        if not is_pending((args, kwargs)):
            return call(kind, *args, **kwargs)
        stand_in = kind.__new__(kind, *args)
        vars(stand_in)[_RECIPE] = Deferred(kind, args, kwargs)
        return stand_in

    return make_exception


def raise_at_run_time(error: Exception) -> None:
    """Emit an operation that ends the program with a new exception like `error`."""
    recipe = vars(error).get(_RECIPE) or Deferred(
        functools.partial(_recreate, type(error)), (error.args, _attributes(error)), {}
    )
    needed: list[Val] = []
    build = builder_of(recipe, needed)
    check(constant(False, BOOL), lambda *numbers: build(iter(numbers)), *needed)


def without_pending_values(error: Exception) -> Exception:
    """For an exception that leaves the function on every path that gets this far."""
    if _RECIPE not in vars(error):
        return error
    raise_at_run_time(error)
    return AssertionError("the failure before this one is certain")


def _attributes(error: Exception) -> dict[str, Any]:
    """Those in `__dict__`, and those in slots, as NumPy's AxisError has."""
    members = (each for base in type(error).__mro__ for each in vars(base).items())
    slots = [name for name, member in members if isinstance(member, types.MemberDescriptorType)]
    names = [name for name in slots if name != "obj" and hasattr(error, name)]  # not the culprit
    return vars(error) | {name: getattr(error, name) for name in names}


def _recreate(
    kind: type[Exception], args: tuple[Any, ...], attributes: dict[str, Any]
) -> Exception:
    error = kind.__new__(kind, *args)
    error.args = args
    for name, value in attributes.items():
        if not hasattr(error, name) or getattr(error, name) is not value:  # some are read-only
            setattr(error, name, value)
    return error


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
        caught = (kind for kind in kinds if kind not in _OURS and issubclass(kind, handled()))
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
    except _OURS:
        raise
    except Exception:
        refuse_hazards()
        raise
    refuse_hazards()


def managed(manager: Any) -> Any:
    """`with contextlib.suppress(...)` is a `try` by another name."""
    return _suppressing(manager) if type(manager) is contextlib.suppress else manager


@contextlib.contextmanager
def _suppressing(manager: Any) -> Iterator[None]:
    try:
        with handled(lambda: manager._exceptions):
            yield
    except _OURS:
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
            current_graph().write_watchers.append(self._written.append)
            self._before = self._effects()
        else:
            self._hazards = None

    def _effects(self) -> tuple[int, ...]:
        return len(self._written), len(current_graph().host_calls), outside_write_count()

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if self._hazards and kind is None and self._effects() != self._before:
            raise UnsupportedError(
                "The code in this `try` may raise at run time, and compiled code would then skip "
                "the `finally` block.",
                "Move the `try` out of the compiled function.",
            )
