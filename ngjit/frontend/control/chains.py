"""What tracing has found out about a long chain of `elif`s: see `ngjit.frontend.source.chains`."""

from __future__ import annotations

from typing import Any


class Chain:
    """Which arms can be reached, so that one that constants rule out is never traced.

    An `arm` is the number of the first test that held, or the number of tests if none has.
    """

    def __init__(self, tests: int) -> None:
        self._none, self._next = tests, 0
        self._taken: set[int] = set()

    def is_open(self, test: int, arm: Any) -> Any:
        """Have all earlier tests failed?"""
        return test == self._next and arm == self._none

    def take(self, test: int) -> int:
        self._taken.add(test)
        return test

    def skip(self, test: int) -> None:
        self._next = test + 1

    def is_before(self, arm: Any, low: int, middle: int, high: int) -> Any:
        """`arm < middle`, given that `low <= arm < high`."""
        if not any(map(self._is_reachable, range(low, middle))):
            return False
        return not any(map(self._is_reachable, range(middle, high))) or arm < middle

    def _is_reachable(self, arm: int) -> bool:
        return arm in self._taken or arm == self._none == self._next
