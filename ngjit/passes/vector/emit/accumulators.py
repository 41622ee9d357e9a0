"""The accumulators of a kernel's folds: one set for each fold and each row of the block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from ngjit.ir.control import Values
from ngjit.ir.scalar import Val, select, splat
from ngjit.ir.stock.vector import lane, shuffle
from ngjit.ir.types import element_type, lanes_of
from ngjit.passes.kernels.model.expr import Expr, postorder
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.vector.emit.point import Point, lanewise


def _sets(
    folds: Sequence[Fold], point: Point, totals: Values
) -> Iterator[tuple[Fold, int, Values]]:
    remaining = iter(totals)
    for fold in folds:
        for row in range(point.rows):
            yield fold, row, [next(remaining) for _ in fold.accesses]


def _scalars(point: Point, nodes: Sequence[Expr]) -> list[ir.Value]:
    point.compute(postorder(nodes))
    return [point.value(each, 0) for each in nodes]


def _combined(
    point: Point, fold: Fold, combiner: str | ir.Operation, left: Values, right: Values
) -> Values:
    if isinstance(combiner, str):
        return [lanewise(combiner, [*left, *right], element_type(left[0].type))]
    return point.apply(combiner, [*left, *right, *_scalars(point, fold.captures)])


def _so_far(point: Point, fold: Fold, row: int, is_first: Val | None) -> Values:
    """The initial values, or what earlier tiles of the reduction have made of them."""
    initials = _scalars(point, fold.initials)
    if is_first is None:
        return initials
    stored = [point.load(access, row) for access in fold.accesses]
    return [
        lanewise("arith.select", [is_first.value, initial, old], initial.type)
        for initial, old in zip(initials, stored, strict=True)
    ]


def _starts_afresh(point: Point, fold: Fold) -> bool:
    """Does it start from its identity, and meet what came before only at the end?"""
    return not fold.is_ordered or point.block.vector_axis not in (None, *point.at)


def start(folds: Sequence[Fold], point: Point, width: int, is_first: Val | None) -> Values:
    totals: list[ir.Value] = []
    for fold in folds:
        for row in range(point.rows):
            is_fresh = _starts_afresh(point, fold)
            totals += (
                _scalars(point, fold.identities)
                if is_fresh
                else _so_far(point, fold, row, is_first)
            )
    return [splat(total, width) for total in totals]


def advance(folds: Sequence[Fold], point: Point, totals: Values, is_across: bool) -> Values:
    """Fold in the items at this point. `is_across`: the lanes hold parts of one total."""
    result: list[ir.Value] = []
    for fold, row, old in _sets(folds, point, totals):
        if point.target.has_fma and is_sum_of_products(fold):
            factors = [point.value(each, row) for each in fold.items[0].operands]
            new: Values = [lanewise("math.fma", [*factors, *old], fold.items[0].type)]
        else:
            items = [point.value(each, row) for each in fold.items]
            new = _combined(point, fold, fold.combiner, old, items)
        if is_across and point.lanes and (mask := point.lanes.mask()) is not None:
            new = [select(mask, Val(a), Val(b)).value for a, b in zip(new, old, strict=True)]
        result += new
    return result


def is_sum_of_products(fold: Fold) -> bool:
    return fold.combiner == "arith.addf" and fold.items[0].name == "arith.mulf"


def finish(folds: Sequence[Fold], point: Point, totals: Values, is_first: Val | None) -> None:
    finished = []
    for fold, row, values in _sets(folds, point, totals):
        if point.lanes is None and lanes_of(values[0].type):
            values = _across_lanes(point, fold, values)
        if _starts_afresh(point, fold) and (
            is_first is not None or fold.identities != fold.initials
        ):
            values = _combined(
                point, fold, fold.merger, _so_far(point, fold, row, is_first), values
            )
        finished += [(access, row, v) for access, v in zip(fold.accesses, values, strict=True)]
    point.store(finished)


def _across_lanes(point: Point, fold: Fold, values: Values) -> Values:
    """Merge the lanes by halves."""
    while (half := lanes_of(values[0].type) // 2) > 1:
        low = [shuffle(each, each, range(half)) for each in values]
        high = [shuffle(each, each, range(half, 2 * half)) for each in values]
        values = _combined(point, fold, fold.merger, low, high)
    low, high = ([lane(each, at) for each in values] for at in (0, 1))
    return _combined(point, fold, fold.merger, low, high)
