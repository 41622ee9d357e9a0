"""`Fold`: one reduction of a kernel, over one value or a tuple of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mlir import ir

from ngjit.ir.attributes import MERGE
from ngjit.ir.operations import find_symbol
from ngjit.passes.kernels.model.expr import CONSTANT, Access, Expr, binary, call, number

# The operations that fold in any order, and the identity of each for a type of `bits` bits.
IDENTITIES: dict[str, Callable[[int], float]] = {
    "arith.addf": lambda bits: -0.0,
    "arith.mulf": lambda bits: 1.0,
    "arith.maximumf": lambda bits: -math.inf,
    "arith.minimumf": lambda bits: math.inf,
    "arith.addi": lambda bits: 0,
    "arith.muli": lambda bits: 1,
    "arith.andi": lambda bits: -1,
    "arith.ori": lambda bits: 0,
    "arith.xori": lambda bits: 0,
    "arith.maxui": lambda bits: 0,
    "arith.minui": lambda bits: -1,
    "arith.maxsi": lambda bits: -(1 << bits - 1),
    "arith.minsi": lambda bits: (1 << bits - 1) - 1,
}


class Fold(NamedTuple):
    """`totals = combiner(totals, items, captures)` at each point, starting from `initials`.

    The combiner is one of IDENTITIES, or an associative function whose identity is `initials`.
    """

    combiner: str | ir.Operation
    accesses: tuple[Access, ...]
    initials: tuple[Expr, ...]
    items: tuple[Expr, ...]
    captures: tuple[Expr, ...] = ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.initials + self.items + self.captures

    @property
    def is_ordered(self) -> bool:
        return not isinstance(self.combiner, str)

    @property
    def is_commutative(self) -> bool:
        """May vector lanes each fold every n-th item?"""
        return isinstance(self.combiner, str) or MERGE.is_on(self.combiner)

    @property
    def merger(self) -> str | ir.Operation:
        """The combiner for two partial results."""
        if isinstance(self.combiner, str) or not MERGE.is_on(self.combiner):
            return self.combiner
        return find_symbol(self.combiner, MERGE.get(self.combiner))

    @property
    def identities(self) -> tuple[Expr, ...]:
        """Where a partial result starts: the initial value itself, if repeating it is harmless."""
        if not isinstance(self.combiner, str):
            return self.initials
        (initial,) = self.initials
        identity = number(IDENTITIES[self.combiner](initial.type.width), initial.type)
        repeats = self.combiner.startswith(("arith.max", "arith.min", "arith.and", "arith.or"))
        is_zero_sum = self.combiner == "arith.addf" and initial is number(0.0, initial.type)
        return (initial if repeats or is_zero_sum else identity,)

    def applied(self, totals: Sequence[Expr], items: Sequence[Expr]) -> list[Expr]:
        """One step of the fold."""
        if not isinstance(self.combiner, str):
            return call(self.combiner, (*totals, *items, *self.captures))
        total, identity = totals[0], IDENTITIES[self.combiner](totals[0].type.width)
        if total.name == CONSTANT and total is number(identity, total.type):
            return list(items)
        return [binary(self.combiner, total, items[0])]

    def mapped(self, new: Mapping[Expr, Expr], move: Callable[[Access], Access]) -> Fold:
        parts = (self.initials, self.items, self.captures)
        initials, items, captures = (tuple(new[each] for each in part) for part in parts)
        return Fold(self.combiner, tuple(map(move, self.accesses)), initials, items, captures)
