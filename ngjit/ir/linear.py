"""Integers that are known only at run time, as sums that can be compared.

An `Index` is an int, or a `Linear` sum of atoms such as `2 * %i + min(%n, 100) - 1`. Extents and
offsets are indices, so `a[k + 1:]` and `b[k + 1:]` are seen to have one length.

Nested atoms share their parts: a slice's length holds that of its base several times. Whatever
walks an index must visit each part once, as `atoms_in` does, or a chain takes exponential time.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from mlir import ir

Index: TypeAlias = "int | Linear"
_SERIALS = itertools.count()


class Apply(NamedTuple):
    """An atom that is an arith operation on two indices."""

    name: str
    left: Index
    right: Index


class Linear:
    """`constant + sum(coefficient * atom)` with at least one atom. Equality is structural."""

    __slots__ = ("_hash", "_serial", "constant", "terms")
    __array_ufunc__ = None

    def __init__(self, terms: Mapping[Any, int], constant: int = 0) -> None:
        self.terms, self.constant = terms, constant
        self._hash: int | None = None
        self._serial = next(_SERIALS)  # sums that were found equal share one

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Linear) or self.constant != other.constant:
            return False
        if self._serial != other._serial and self.terms == other.terms:
            self._serial = other._serial = min(self._serial, other._serial)
        return self._serial == other._serial

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.terms.items()), self.constant))
        return self._hash

    def __add__(self, other: Index) -> Index:
        terms = dict(self.terms)
        for key, coefficient in terms_of(other).items():
            terms[key] = terms.get(key, 0) + coefficient
        return linear(terms, self.constant + constant_part(other))

    def __mul__(self, other: Index) -> Index:
        if isinstance(other, Linear):
            left, right = self._common_factor(), other._common_factor()
            return atom(Apply("muli", self // left, other // right)) * (left * right)
        terms = {key: coefficient * other for key, coefficient in self.terms.items()}
        return linear(terms, self.constant * other)

    def _common_factor(self) -> int:
        return math.gcd(self.constant, *self.terms.values())

    def __floordiv__(self, divisor: int) -> Index:
        """Divide by a positive constant."""
        if all(coefficient % divisor == 0 for coefficient in self.terms.values()):
            terms = {key: coefficient // divisor for key, coefficient in self.terms.items()}
            return Linear(terms, self.constant // divisor)
        return atom(Apply("floordivsi", self, divisor))

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index) -> Index:
        return self + -other

    def __rsub__(self, other: Index) -> Index:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return "?"


def linear(terms: Mapping[Any, int], constant: int = 0) -> Index:
    kept = {key: coefficient for key, coefficient in terms.items() if coefficient}
    return Linear(kept, constant) if kept else constant


def atom(key: Hashable) -> Linear:
    return Linear({key: 1})


def terms_of(index: Index) -> Mapping[Any, int]:
    return index.terms if isinstance(index, Linear) else {}


def constant_part(index: Index) -> int:
    return index.constant if isinstance(index, Linear) else index


def atoms_in(index: Index, known: Container[Any] = ()) -> Iterator[Any]:
    """Each atom once, after those that it is made of. It does not look into the `known` ones."""
    seen, pending = set(), [(key, False) for key in reversed(list(terms_of(index)))]
    while pending:
        key, is_opened = pending.pop()
        if is_opened:
            yield key
        elif key not in seen and key not in known:
            seen.add(key)
            pending.append((key, True))
            if isinstance(key, Apply):
                parts = [*terms_of(key.left), *terms_of(key.right)]
                pending += [(each, False) for each in reversed(parts)]


def values_in(index: Index) -> Iterator[ir.Value]:
    """The SSA values that the index is made of."""
    return (key for key in atoms_in(index) if not isinstance(key, Apply))


def product(indices: Iterable[Index]) -> Index:
    result: Index = 1
    for index in indices:
        result = result * index
    return result


def dot(left: Iterable[Index], right: Iterable[Index]) -> Index:
    result: Index = 0
    for first, second in zip(left, right, strict=True):
        result = result + first * second
    return result


def substituted(index: Index, change: Callable[[Any], Index]) -> Index:
    """The index with `change` applied to each of its atoms."""
    result: Index = constant_part(index)
    for key, coefficient in terms_of(index).items():
        result = result + change(key) * coefficient
    return result


def with_values(index: Index, change: Callable[[ir.Value], ir.Value]) -> Index:
    """The index with `change` applied to each SSA value, however deep it lies."""
    new: dict[Any, Index] = {}
    for key in atoms_in(index):
        if isinstance(key, Apply):
            sides = (substituted(side, new.__getitem__) for side in (key.left, key.right))
            new[key] = atom(Apply(key.name, *sides))
        else:
            new[key] = atom(change(key))
    return substituted(index, new.__getitem__)


def within(index: Index, low: Index, high: Index) -> list[Index]:
    """`low <= index <= high` as inequalities, each of which means `inequality <= 0`."""
    return [low - index, index - high]
