"""The dependence test: whether two footprints in a buffer can share an item.

They can only if the difference of their flat positions can be zero. That difference is split back
into rows and columns at each likely row length, which may be a varying size. The caller says what
bounds an index: kernels use plain ranges, and the user's loops the prover with its facts.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.ir.index import greatest, least, lower_bound, upper_bound
from ngjit.ir.linear import Index, is_size
from ngjit.ir.strides import divided, strides_in, usual_value
from ngjit.passes.analysis.aliasing import may_alias

Upper = Callable[[Index], int]
"""Gives an upper bound."""


Steps = tuple[Index, Index]
"""The first and the last position along an axis."""


class Span(NamedTuple):
    """`stride * i` for `i` from `first` to `last`."""

    stride: Index
    first: Index
    last: Index


class Touch(NamedTuple):
    """The items `offset + sum(spans)` of a buffer; any of them, if `offset` is None."""

    base: ir.Value
    is_write: bool
    offset: Index | None = None
    spans: tuple[Span, ...] = ()


def spans_of(strides: Sequence[Index], extents: Sequence[Index]) -> tuple[Span, ...]:
    return tuple(Span(s, 0, n - 1) for s, n in zip(strides, extents, strict=True) if s)


def reach(offset: Index, spans: Iterable[Span]) -> tuple[Index, Index]:
    """The least and the greatest of `offset + sum(spans)`."""
    low = high = offset
    for stride, first, last in spans:
        start, end = first * stride, last * stride
        if lower_bound(stride) >= 0:
            low, high = low + start, high + end
        elif upper_bound(stride) <= 0:
            low, high = low + end, high + start
        else:
            low, high = low + least(start, end), high + greatest(start, end)
    return low, high


def may_overlap(left: Touch, right: Touch, upper: Upper = upper_bound) -> bool:
    """False if they lie apart, or interleave like two columns of a matrix."""
    return may_alias(left.base, right.base) and may_coincide(left, right, upper)


def may_coincide(left: Touch, right: Touch, upper: Upper) -> bool:
    """`may_overlap`, if the two are in the same memory."""
    is_one_type = left.base.type.element_type == right.base.type.element_type
    if left.offset is None or right.offset is None or not is_one_type:
        return True
    offset = left.offset - right.offset
    spans = [*left.spans, *(Span(-stride, first, last) for stride, first, last in right.spans)]
    if offset == 0 and all(span.first == 0 for span in spans):
        return True
    strides = [span.stride for span in spans]
    strides += [each for side in (left.offset, right.offset) for each in strides_in(side).values()]
    lengths = dict.fromkeys(each if usual_value(each) > 0 else -each for each in strides)
    rows = [each for each in lengths if each != 1 and is_size(each)]
    rows.sort(key=usual_value, reverse=True)
    return _is_zero_at_usual_sizes(offset, spans, rows) or not _is_never_zero(
        offset, spans, rows, upper
    )


def _is_zero_at_usual_sizes(offset: Index, spans: Sequence[Span], lengths: Sequence[Index]) -> bool:
    """If it may be, that spares a proof for all sizes, which takes far longer to fail."""
    parts = [offset, *itertools.chain(*spans)]
    if all(isinstance(each, int) for each in parts) or not all(map(is_size, parts)):
        return False
    usual = [Span(*map(usual_value, span)) for span in spans]
    rows = [each for each in map(usual_value, lengths) if each > 1]
    return not _is_never_zero(usual_value(offset), usual, rows, upper_bound)


def may_meet_at(left: Touch, right: Touch, distances: Span) -> bool:
    """If both move by a stride at each step, may they coincide when these many steps apart?"""
    return may_coincide(left._replace(spans=(*left.spans, distances)), right, upper_bound)


def greatest_distance(
    left: Touch, right: Touch, stride: Index, ours: Steps, theirs: Steps, limit: int
) -> int | None:
    """How many steps apart the two can meet, each being what is touched at step 0.

    None if that may be over the limit. They must be in the same memory.
    """
    ways = ((stride, ours[1] - theirs[0]), (-stride, theirs[1] - ours[0]))
    for distance in range(limit + 1):
        if not any(may_meet_at(left, right, Span(way, distance + 1, most)) for way, most in ways):
            return distance
    return None


def _is_never_zero(
    offset: Index, spans: Sequence[Span], lengths: Sequence[Index], upper: Upper
) -> bool:
    low, high = reach(offset, spans)
    if upper(high) < 0 or upper(-low) < 0:
        return True
    for at, length in enumerate(lengths):
        row, column = divided(offset, length)
        down, across = _split(spans, length)
        rows = _multiples(*reach(column, across), length, upper)
        if rows is not None and all(
            _is_never_zero(row + each, down, (), upper)
            or _is_never_zero(column - length * each, across, lengths[at + 1 :], upper)
            for each in rows
        ):
            return True
    return False


def _split(spans: Sequence[Span], length: Index) -> tuple[list[Span], list[Span]]:
    """How the spans move from row to row, and within a row."""
    down, across = [], []
    for stride, first, last in spans:
        is_short = abs(usual_value(stride)) < usual_value(length)
        rows, rest = (0, stride) if is_short else divided(stride, length, nearest=True)
        down += [Span(rows, first, last)] if rows else []
        across += [Span(rest, first, last)] if rest else []
    return down, across


def _multiples(low: Index, high: Index, length: Index, upper: Upper) -> range | None:
    """Which multiple of `length` can lie from `low` to `high`, if at most one can."""
    if isinstance(length, int):
        first, last = -(upper(-low) // length), upper(high) // length
        return range(first, last + 1) if last <= first else None
    for below in (0, -1, -2):
        if upper(length * below - low) < 0:
            tight = (n for n in (1, 2) if upper(high - length * (below + n)) < 0)
            return next((range(below + 1, below + n) for n in tight), None)
    return None
