"""Recognising the values that a loop carries as folds whose order does not matter.

    if x[i] > 0: n += 1                =>    n + sum(select(x[i] > 0, 1, 0))
    if x[i] < best: best, at = x[i], i =>    the first least item, unless `best` is no greater

These are the integer operations, and the search for an extreme, which for floats must skip NaN
and find the first of two zeros.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from mlir import ir

from ngjit.ir.control import Values
from ngjit.ir.operations import attribute
from ngjit.ir.scalar import PREDICATES
from ngjit.ir.types import integer_type
from ngjit.ir.view import allocate, load
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import (
    CONSTANT,
    OUTER,
    POSITION,
    Access,
    Affine,
    Expr,
    binary,
    node,
    number,
)
from ngjit.passes.kernels.model.fold import IDENTITIES, Fold
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.writer import emit_scalars, write_kernel
from ngjit.passes.lower.array_operations.scalar_bodies import arg_extreme_function

TOTAL = "total"  # a leaf: what the loop carries at this place among its values
# An unrolled loop updates a total this many times in one iteration, at the most.
MAX_UPDATES = 64
_STRICT_EXTREMES = {
    (name, PREDICATES[sign][kind]): f"arith.{extreme}{suffix}"
    for sign, extreme in ((">", "max"), ("<", "min"))
    for name, kind, suffix in (
        ("arith.cmpi", 0, "si"),
        ("arith.cmpi", 1, "ui"),
        ("arith.cmpf", 2, "imumf"),
    )
}
_OPPOSITE = {"max": "min", "min": "max"}


def total(place: int, type_: ir.Type) -> Expr:
    return node(TOTAL, (), type_, place)


def is_item(value: Expr) -> bool:
    return not any(each.name == TOTAL for each in expr.postorder([value]))


def _select(flag: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return node("arith.select", (flag, if_true, if_false), if_true.type)


def _identity(combiner: str, type_: ir.Type) -> Expr:
    return number(IDENTITIES[combiner](type_.width), type_)


def _item_of(update: Expr, own: Expr, combiner: str, depth: int = MAX_UPDATES) -> Expr | None:
    """The item for which the update is `combiner(own, item)`."""
    if update is own or not depth:
        return _identity(combiner, own.type) if update is own else None
    if update.name == "arith.select" and is_item(update.operands[0]):
        left, right = (_item_of(each, own, combiner, depth // 2) for each in update.operands[1:])
        return left and right and _select(update.operands[0], left, right)
    if update.name == combiner:
        left, right = update.operands[:: -1 if is_item(update.operands[0]) else 1]
    elif (update.name, combiner) == ("arith.subi", "arith.addi"):
        left, right = (
            update.operands[0],
            binary(update.name, number(0, own.type), update.operands[1]),
        )
    else:
        return None
    if left is own:
        return right if is_item(right) else None
    earlier = _item_of(left, own, combiner, depth - 1) if is_item(right) else None
    return earlier and binary(combiner, earlier, right)


class Search(NamedTuple):
    """`if item beats best: best = item`, and with it, perhaps, `at = position` or a flag."""

    extreme: str
    wins: Expr
    item: Expr


def _search_of(update: Expr, own: Expr) -> Search | None:
    if update.name != "arith.select" or update.operands[2] is not own:
        return None
    wins, item, _ = update.operands
    is_comparison = wins.name in ("arith.cmpi", "arith.cmpf")
    extreme = is_comparison and _STRICT_EXTREMES.get((wins.name, wins.payload[0][1].value))
    if not extreme or set(wins.operands) != {item, own} or not is_item(item):
        return None
    if wins.operands[0] is own:
        extreme = f"arith.{_OPPOSITE[extreme[6:9]]}{extreme[9:]}"
    return Search(extreme, wins, item)


@dataclass
class Folds:
    """By the place of each carried value."""

    updates: Sequence[Expr]
    plain: dict[int, tuple[str, Expr]]
    searches: dict[int, Search]

    @property
    def items(self) -> list[Expr]:
        return [item for _, item in self.plain.values()] + [s.item for s in self.searches.values()]

    def emit(self, nest: Kernel, initial: Values, module: ir.Module) -> Values:
        """Run a kernel over the nest, which is not empty, and give the final values."""
        before = [node(OUTER, (), each.type, each) for each in initial]
        folds = {at: _fold(name, [item], nest) for at, (name, item) in self.plain.items()}
        folds |= {at: _search_fold(each, nest, module) for at, each in self.searches.items()}
        write_kernel(
            replace(nest, folds=tuple(folds.values()), reduced=frozenset(range(nest.rank)))
        )
        found = {
            at: [
                node(OUTER, (), (value := load(each.base, 0)).type, value) for each in fold.accesses
            ]
            for at, fold in folds.items()
        }
        results = [self._final(at, before, found) for at in range(len(before))]
        values: dict[Expr, Any] = {}
        emit_scalars(results, values)
        return [values[each] for each in results]

    def _final(self, at: int, before: list[Expr], found: dict[int, list[Expr]]) -> Expr:
        if at in self.plain:
            (folded,), type_ = found[at], before[at].type
            folded = folded if folded.type == type_ else node("arith.trunci", [folded], type_)
            return binary(self.plain[at][0], before[at], folded)
        wins, chosen, _ = self.updates[at].operands
        place, search = next(each for each in self.searches.items() if each[1].wins is wins)
        best, ordinal = found[place]
        sides = [best if each is search.item else before[place] for each in wins.operands]
        if chosen.name == CONSTANT:
            best = chosen
        elif at != place:
            (stride,), start = chosen.payload.strides, Affine.fixed(chosen.payload.offset, 0)
            steps = binary("arith.muli", ordinal, expr.invariant(stride, 0))
            best = binary("arith.addi", expr.position(start), steps)
        return _select(node(wins.name, sides, wins.type, wins.payload), best, before[at])


def _cell(type_: ir.Type, nest: Kernel) -> Access:
    return Access(allocate(type_, 1), Affine.fixed(0, nest.rank))


def _fold(combiner: str, items: list[Expr], nest: Kernel) -> Fold:
    if items[0].type.width == 1:  # memory has no bits
        items = [node("arith.extui", items, integer_type(8))]
    type_ = items[0].type
    return Fold(combiner, (_cell(type_, nest),), (_identity(combiner, type_),), tuple(items))


def _search_fold(search: Search, nest: Kernel, module: ir.Module) -> Fold:
    item, word = search.item, integer_type(64)
    worst = _identity(search.extreme, item.type)
    if isinstance(item.type, ir.FloatType):  # NaN never wins in a loop, and always in `argmax`
        equal = (("predicate", attribute(PREDICATES["=="][2])),)
        item = _select(node("arith.cmpf", (item, item), search.wins.type, equal), item, worst)
    strides = [math.prod(nest.sizes[axis + 1 :]) for axis in range(nest.rank)]
    return Fold(
        arg_extreme_function(module, search.extreme, item.type),
        (_cell(item.type, nest), _cell(word, nest)),
        (worst, number(0, word)),
        (item, expr.position(Affine(0, tuple(strides)))),
    )


def read_folds(updates: Sequence[Expr], rank: int) -> Folds | None:
    """None unless every carried value is one whose order does not matter."""
    folds = Folds(updates, {}, {})
    totals = [total(at, update.type) for at, update in enumerate(updates)]
    for at, (update, own) in enumerate(zip(updates, totals, strict=True)):
        if not isinstance(own.type, ir.IntegerType | ir.FloatType):
            return None
        names = {each.name for each in expr.postorder([update])} | {"arith.addi"}
        combiners = (
            sorted(names & IDENTITIES.keys()) if isinstance(own.type, ir.IntegerType) else []
        )
        items = [(name, item) for name in combiners if (item := _item_of(update, own, name))]
        if items and (own.type.width > 1 or items[0][0] in ("arith.andi", "arith.ori")):
            folds.plain[at] = items[0]
        elif own.type.width > 1 and (search := _search_of(update, own)):
            folds.searches[at] = search
    winning = [each.wins for each in folds.searches.values()]
    for at, (update, own) in enumerate(zip(updates, totals, strict=True)):
        follows_best = (
            update.name == "arith.select"
            and update.operands[0] in winning
            and update.operands[1].name in ((POSITION, CONSTANT) if rank == 1 else (CONSTANT,))
            and update.operands[2] is own
        )
        if at not in folds.plain and at not in folds.searches and not follows_best:
            return None
    return folds
