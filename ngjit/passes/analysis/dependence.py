"""Footprints of kernels' accesses: whether two may overlap, or meet only at the same step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.ir.index import lower_bound, upper_bound
from ngjit.ir.linear import Index, constant_part, linear, terms_of
from ngjit.passes.analysis.aliasing import may_alias


class Span(NamedTuple):
    """`stride * i` for `i` from `first` to `last`."""

    stride: int
    first: Index
    last: Index


class Touch(NamedTuple):
    """The items `offset + sum(spans)` of a buffer; any of them, if `offset` is None."""

    base: ir.Value
    is_write: bool
    offset: Index | None = None
    spans: tuple[Span, ...] = ()


def spans_of(strides: Sequence[int], extents: Sequence[Index]) -> tuple[Span, ...]:
    return tuple(Span(s, 0, n - 1) for s, n in zip(strides, extents, strict=True) if s)


def reach(offset: Index, spans: Iterable[Span]) -> tuple[Index, Index]:
    """The least and the greatest of `offset + sum(spans)`."""
    low = high = offset
    for stride, first, last in spans:
        low = low + (first if stride > 0 else last) * stride
        high = high + (last if stride > 0 else first) * stride
    return low, high


def _difference(left: Touch, right: Touch, modulus: int) -> tuple[int, int]:
    """Bounds on `left - right` with multiples of `modulus` left out; 0 leaves nothing out."""
    assert left.offset is not None and right.offset is not None
    offset = left.offset - right.offset
    spans = [*left.spans, *(Span(-stride, first, last) for stride, first, last in right.spans)]
    if modulus:

        def nearest(number: int) -> int:
            return (number + modulus // 2) % modulus - modulus // 2

        terms = {key: nearest(coefficient) for key, coefficient in terms_of(offset).items()}
        offset = linear(terms, nearest(constant_part(offset)))
        spans = [span for span in spans if span.stride % modulus]
    low, high = reach(offset, spans)
    return lower_bound(low), upper_bound(high)


def _moduli(left: Touch, right: Touch) -> set[int]:
    return {abs(span.stride) for span in left.spans + right.spans} - {1}


def _is_comparable(left: Touch, right: Touch) -> bool:
    return left.base == right.base and left.offset is not None and right.offset is not None


def may_overlap(left: Touch, right: Touch) -> bool:
    """False if they lie apart, or interleave like two columns of a matrix."""
    if not _is_comparable(left, right):
        return may_alias(left.base, right.base)
    low, high = _difference(left, right, 0)
    if low > 0 or high < 0:
        return False
    for modulus in _moduli(left, right):
        low, high = _difference(left, right, modulus)
        if low % modulus and low // modulus == high // modulus:
            return False
    return True


def conflicts(left: Touch, right: Touch) -> bool:
    """Does their order matter?"""
    return (left.is_write or right.is_write) and may_overlap(left, right)


def meet_only_in_step(left: Touch, right: Touch, stride: int, steps: int) -> bool:
    """If both move by `stride` for up to `steps` steps, do different steps never share an item?

    The touches are those of one step. They do not if a step's items lie within one stride, or if
    they lie so within each row of a larger stride, and the steps never leave that row.
    """
    if not stride or not _is_comparable(left, right):
        return False
    stride = abs(stride)
    for modulus in (0, *_moduli(left, right)):
        low, high = _difference(left, right, modulus)
        spread = max(-low, high)
        if spread < stride and (not modulus or stride * (steps - 1) + spread < modulus):
            return True
    return False
