"""`try`: a run-time failure ends the program, so a handler for it is refused."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ngjit.contract.abi import FAILURE_WORDS
from ngjit.contract.signature import Failure, HostCall
from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.trees import leaves


class Hazards:
    """What may raise at run time, among the operations traced from now on."""

    def __init__(self) -> None:
        self._graph, self.where = current_graph(), user_line()
        self._counts = len(self._graph.failures), len(self._graph.host_calls)

    def reaching(self, handled: Callable[[], Any]) -> str | None:
        """Name one that `except handled():` could catch."""
        calls = self._graph.host_calls[self._counts[1] :]
        if any(not isinstance(each, HostCall) or each.may_raise for each in calls):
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


def handled(kinds: Callable[[], Any]) -> contextlib.AbstractContextManager[None]:
    """Around the body of a `try` whose handlers catch `kinds()`."""
    return _handled(kinds, Hazards()) if is_tracing() else contextlib.nullcontext()


@contextlib.contextmanager
def _handled(kinds: Callable[[], Any], hazards: Hazards) -> Iterator[None]:
    def refuse_hazards() -> None:
        if name := hazards.reaching(kinds):
            raise UnsupportedError(
                f"The code in this `try` may raise {name} at run time, and compiled code cannot "
                "run an `except` handler.",
                "Test for the condition with `if`, or catch the exception outside the function.",
                hazards.where,
            )

    try:
        yield
    except TRACERS_EXCEPTIONS:
        raise
    except Exception:
        refuse_hazards()
        raise
    refuse_hazards()


@contextlib.contextmanager
def suppressing(manager: Any, hazards: Hazards) -> Iterator[None]:
    try:
        with _handled(lambda: manager._exceptions, hazards):
            yield
    except TRACERS_EXCEPTIONS:
        raise
    except manager._exceptions:
        pass


class Cleanup:
    """Made before a `try`, and entered around its `finally`, which a failure would skip."""

    def __init__(self) -> None:
        self._hazards = Hazards() if is_tracing() else None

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
        graph = current_graph()
        return len(self._written), len(graph.host_calls), len(graph.holds), list(map(id, values))

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if self._hazards and kind is None and self._effects() != self._before:
            raise UnsupportedError(
                "The code in this `try` may raise at run time, and compiled code would then skip "
                "the `finally` block.",
                "Move the `try` out of the compiled function.",
            )
