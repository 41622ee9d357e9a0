"""Bounds on an index, by eliminating its atoms one at a time, as Fourier and Motzkin do.

The leading atom is cancelled against each inequality that limits it, until only a number is left:
`j - i` with `j <= i + 3` is at most 3. `index.Ranges` knows the inequalities that an atom's
definition gives, and the passes' `Prover` adds those from branches and loop tests.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from ngjit.ir.linear import Apply, Index, Linear, atom, factors_of, monomial, product, terms_of

NO_BOUND = 1 << 256
"""This, or anything greater, says that nothing is known."""

Place = TypeVar("Place")
"""Whatever, besides its definition, decides which inequalities hold of an atom."""


class Bounds(ABC, Generic[Place]):
    def __init__(self) -> None:
        self._uppers: dict[tuple[Linear, Place], int] = {}

    @abstractmethod
    def leading(self, index: Linear) -> Any:
        """The atom to eliminate next. Its inequalities must not bring back an earlier one."""

    @abstractmethod
    def inequalities(self, index: Linear, key: Any, place: Place) -> Iterable[Linear]:
        """To eliminate `key` from the index. Each holds that atom, and is at most 0."""

    def upper(self, index: Index, place: Place) -> int:
        if not isinstance(index, Linear):
            return index
        if (index, place) not in self._uppers:
            self._uppers[index, place] = min(
                (
                    _unscaled(max(self.upper(case, place) for case in cases), scale)
                    for cases, scale in self.weakenings(index, place)
                ),
                default=NO_BOUND,
            )
        return self._uppers[index, place]

    def lower(self, index: Index, place: Place) -> int:
        return -self.upper(-index, place)

    def interval(self, index: Index, place: Place) -> tuple[int, int]:
        return self.lower(index, place), self.upper(index, place)

    def weakenings(self, index: Linear, place: Place) -> Iterator[tuple[list[Index], int]]:
        """Ways to lose the leading atom: `scale * index` is at most the greatest of the cases."""
        key = self.leading(index)
        coefficient, (first, *sizes) = index.terms[key], factors_of(key)
        facts: list[Any] = list(self.inequalities(index, key, place))
        if sizes:  # McCormick's inequalities: a fact still holds times what is never negative
            excess = product(atom(each) - self.lower(atom(each), place) for each in sizes)
            facts += [fact * excess for fact in self.inequalities(index, first, place)]
        for fact in facts:
            own = terms_of(fact).get(key, 0)
            if own * coefficient > 0:
                common = math.gcd(coefficient, own)
                scale = abs(own) // common
                yield [index * scale + fact * -(abs(coefficient) // common)], scale
        if self.splits(index, first, coefficient):
            rest, times = index - atom(key) * coefficient, monomial(sizes) * coefficient
            yield [rest + first.left * times, rest + first.right * times], 1

    def splits(self, index: Linear, key: Any, coefficient: int) -> bool:
        """Is the atom a min or a max of which either side may give the index its greatest value?"""
        return isinstance(key, Apply) and key.name == ("maxsi" if coefficient > 0 else "minsi")


def _unscaled(bound: int, scale: int) -> int:
    """Enough divisions would make `NO_BOUND` a small number, and so a false bound."""
    return bound // scale if bound < NO_BOUND else NO_BOUND


def is_choice(key: Any) -> bool:
    return isinstance(key, Apply) and key.name in ("minsi", "maxsi")


def side_limits(choice: Apply) -> list[Any]:
    """A min is at most each of its sides, and a max at least each."""
    sign = 1 if choice.name == "minsi" else -1
    return [(atom(choice) - side) * sign for side in (choice.left, choice.right)]


def is_monomial(key: Any) -> bool:
    return len(factors_of(key)) > 1
