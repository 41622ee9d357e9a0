"""Integers that are known only at run time, as sums that can be compared.

An `Index` is an int, or a `Linear` sum of atoms such as `2 * %i + min(%n, 100) - 1`. Extents and
offsets are indices, so `a[k + 1:]` and `b[k + 1:]` are seen to have one length.

A product with varying sizes is multiplied out into *monomials*, each an atom times some sizes. So
item `(i + 1, j)` of a matrix with `%n` columns is at `%i * %n + %n + %j`, however it was reached.

Nested atoms share their parts: a slice's length holds that of its base several times. Whatever
walks an index must visit each part once, as `atoms_in` does, or a chain takes exponential time.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.sizes import varying_size

Index: TypeAlias = "int | Linear"
_SERIALS = itertools.count()


class Apply(NamedTuple):
    """An atom that is an arith operation on two indices."""

    name: str
    left: Index
    right: Index


OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "muli": operator.mul,
    "floordivsi": operator.floordiv,
    "shrsi": lambda number, _: -(number < 0),  # only a shift by 63 is read, which gives the sign
    "minsi": min,
    "maxsi": max,
}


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
        if not isinstance(other, Linear):
            return Linear(self.terms, self.constant + other) if other else self
        terms = dict(self.terms)
        for key, coefficient in other.terms.items():
            terms[key] = terms.get(key, 0) + coefficient
        return linear(terms, self.constant + other.constant)

    def __mul__(self, other: Index) -> Index:
        if isinstance(other, Linear) and (is_size(self) or is_size(other)):
            return _multiplied_out((self, other))
        if isinstance(other, Linear):
            left, right = self._common_factor(), other._common_factor()
            return atom(Apply("muli", self // left, other // right)) * (left * right)
        if other in (0, 1):
            return self if other else 0
        terms = {key: coefficient * other for key, coefficient in self.terms.items()}
        return Linear(terms, self.constant * other)

    def _common_factor(self) -> int:
        return math.gcd(self.constant, *self.terms.values())

    def __floordiv__(self, divisor: Index) -> Index:
        """Divide by a constant or a size whose bounds show that it is positive."""
        if isinstance(divisor, int) and all(
            coefficient % divisor == 0 for coefficient in self.terms.values()
        ):
            terms = {key: coefficient // divisor for key, coefficient in self.terms.items()}
            return Linear(terms, self.constant // divisor)
        return atom(Apply("floordivsi", self, divisor))

    def __rfloordiv__(self, dividend: int) -> Index:
        return atom(Apply("floordivsi", dividend, self))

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


def is_size(index: Index) -> bool:
    """Is it made of varying sizes and constants alone?"""
    return all(map(_size_order, terms_of(index)))


@analysis
def _size_order(key: Any) -> tuple[Any, ...]:
    """What sorts the sizes in a monomial. It is empty for any other atom."""
    if not isinstance(key, Apply):
        return (0, key.arg_number) if varying_size(key) else ()
    if not all(map(varying_size, values_in(atom(key)))):
        return ()
    sides = (
        (constant_part(side), sorted((_size_order(each), n) for each, n in terms_of(side).items()))
        for side in (key.left, key.right)
    )
    return (1, key.name, *sides)


def factors_of(key: Any) -> tuple[Any, ...]:
    """The atoms of a monomial, or any other atom alone. All but the first are sizes."""
    return _factors_of_product(key) if isinstance(key, Apply) and key.name == "muli" else (key,)


@analysis
def _factors_of_product(key: Apply) -> tuple[Any, ...]:
    if not is_size(key.right):
        return (key,)
    return (*terms_of(key.left), *factors_of(*terms_of(key.right)))


def monomial(factors: Iterable[Any]) -> Index:
    """The product of some atoms, of which at most one is not a size."""
    return _monomial(tuple(factors))


@analysis
def _monomial(factors: tuple[Any, ...]) -> Index:
    if not factors:
        return 1
    atoms = map(atom, sorted(factors, key=lambda each: _size_order(each) or (2,)))
    return functools.reduce(lambda rest, first: atom(Apply("muli", first, rest)), atoms)


def monomials_of(index: Index) -> list[tuple[tuple[Any, ...], int]]:
    """The factors and the coefficient of each term, the constant included."""
    terms = [(factors_of(key), coefficient) for key, coefficient in terms_of(index).items()]
    return [*terms, ((), constant_part(index))] if constant_part(index) else terms


@analysis
def _multiplied_out(sides: tuple[Index, Index]) -> Index:
    terms: dict[Any, int] = {}
    for (ours, n), (theirs, m) in itertools.product(*map(monomials_of, sides)):
        for key in terms_of(_monomial(ours + theirs)):
            terms[key] = terms.get(key, 0) + n * m
    return linear(terms, constant_part(sides[0]) * constant_part(sides[1]))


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
            left, right = (substituted(side, new.__getitem__) for side in (key.left, key.right))
            new[key] = left * right if key.name == "muli" else atom(Apply(key.name, left, right))
        else:
            new[key] = atom(change(key))
    return substituted(index, new.__getitem__)


def within(index: Index, low: Index, high: Index) -> list[Index]:
    """`low <= index <= high` as inequalities, each of which means `inequality <= 0`."""
    return [low - index, index - high]
