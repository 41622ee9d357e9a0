"""Long chains of `elif`s or conditional expressions: see `ngjit.frontend.source.chains`."""

from __future__ import annotations

from typing import Any

from ngjit.frontend.control.branches import Side, select
from ngjit.frontend.control.sites import Position, Site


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


def choose_among(position: Position, *parts: Side) -> Any:
    """`a if p else b if q else c`, from `p, q, a, b, c`, in the form that `elif`s are given."""
    count = len(parts) // 2
    tests, values = parts[:count], parts[count:]
    site, chain = Site.of(position, tests[0]), Chain(count)

    def after(at: int, arm: Any) -> Any:
        def skip() -> int:
            chain.skip(at)
            return count

        def attempt() -> Any:
            return select(site, tests[at](), lambda: chain.take(at), skip, ())

        return select(site, chain.is_open(at, arm), attempt, lambda: arm, [tests[at]])

    def search(low: int, high: int) -> Any:
        if high - low == 1:
            return values[low]()
        middle = (low + high) // 2
        sides = (lambda: search(low, middle)), (lambda: search(middle, high))
        test = chain.is_before(arm, low, middle, high)
        return select(site._replace(column=site.column + 1), test, *sides, values[low:high])

    arm: Any = count
    for at in range(count):
        arm = after(at, arm)
    return search(0, count + 1)
