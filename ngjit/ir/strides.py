"""Strides that may be run-time sizes: finding them in a flat position, and dividing by them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ngjit.ir.analyses import analysis
from ngjit.ir.linear import (
    OPERATIONS,
    Apply,
    Index,
    atom,
    constant_part,
    factors_of,
    is_size,
    linear,
    monomial,
    monomials_of,
    terms_of,
)
from ngjit.ir.sizes import varying_size

TYPICAL_EXTENT = 1024  # longer than the step of most slices
# A run-time stride is never planned for as a unit stride, or as one near enough for shuffles.
MIN_USUAL_STRIDE = 8


def estimate(index: Index, size_of: Callable[[Any], int]) -> int:
    """The index with these values for the varying sizes, and a typical one for any other atom."""

    def of_atom(key: Any) -> int:
        if not isinstance(key, Apply):
            return size_of(key) if varying_size(key) else TYPICAL_EXTENT
        if key.name != "muli" and not is_size(atom(key)):
            return TYPICAL_EXTENT
        return OPERATIONS[key.name](estimate(key.left, size_of), estimate(key.right, size_of))

    return constant_part(index) + sum(n * of_atom(key) for key, n in terms_of(index).items())


def usual_value(index: Index) -> int:
    """For guesses and cost models. It proves nothing."""
    return index if isinstance(index, int) else _usual_value(index)


@analysis
def _usual_value(index: Index) -> int:
    return estimate(index, lambda key: varying_size(key).usual)  # type: ignore[union-attr]


def usual_distance(stride: Index) -> int:
    """How far apart a stride's items are, for cost models."""
    distance = abs(usual_value(stride))
    return distance if isinstance(stride, int) else max(distance, MIN_USUAL_STRIDE)


def strides_in(position: Index) -> dict[Any, Index]:
    """What each atom that is not a size is multiplied by."""
    strides: dict[Any, Index] = {}
    for key, coefficient in terms_of(position).items():
        first, *sizes = factors_of(key)
        if not is_size(atom(first)):
            strides[first] = strides.get(first, 0) + monomial(sizes) * coefficient
    return strides


def divided(index: Index, stride: Index, nearest: bool = False) -> tuple[Index, Index]:
    """A number of strides and what is left, such as the row and the column of a flat position.

    The two always add up to the index. That the rest lies within one stride, or with `nearest`
    within half of one, is only likely, and is for the caller to prove.
    """
    if isinstance(stride, int):
        terms = {key: _rounded(n, stride) for key, n in terms_of(index).items()}
        count = linear(terms, (constant_part(index) + nearest * (stride // 2)) // stride)
        return count, index - count * stride
    count, rest = _long_division(index, stride) if is_size(stride) else (0, index)
    known = sum(monomial(each) * n for each, n in monomials_of(rest) if is_size(monomial(each)))
    length = max(usual_value(stride), 1)
    more = (usual_value(known) + nearest * (length // 2)) // length
    return count + more, rest - stride * more


def _rounded(dividend: int, divisor: int) -> int:
    return (2 * dividend + divisor - 1) // (2 * divisor)


def _long_division(index: Index, divisor: Index) -> tuple[Index, Index]:
    """Cancel each term that holds the divisor's leading one, those of the highest degree first."""
    leading, scale = max(monomials_of(divisor), key=lambda term: (len(term[0]), term[1] > 0))
    count: Index = 0
    for degree in reversed(
        range(1 + max((len(each) for each, _ in monomials_of(index)), default=0))
    ):
        for factors, coefficient in monomials_of(index):
            others = _without(factors, leading)
            if len(factors) == degree and others is not None:
                part = monomial(others) * _rounded(coefficient, scale)
                count, index = count + part, index - part * divisor
    return count, index


def _without(factors: tuple[Any, ...], removed: tuple[Any, ...]) -> list[Any] | None:
    rest = list(factors)
    for each in removed:
        if each not in rest:
            return None
        rest.remove(each)
    return rest
