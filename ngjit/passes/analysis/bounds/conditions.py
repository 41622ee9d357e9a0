"""Conditions as inequalities. Throughout, an `Index` that stands for one means `index <= 0`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from mlir import ir

from ngjit.ir.index import INT64_MAX, INT64_MIN, index_of, lower_bound, upper_bound
from ngjit.ir.linear import Index, Linear, atom, terms_of, within
from ngjit.ir.logic.flags import outcomes
from ngjit.ir.operations import body, definer, producer, terminator
from ngjit.ir.scalar import PREDICATES
from ngjit.ir.types import index_type, integer_type
from ngjit.passes.analysis.bounds.atoms import is_known_at, leading

# Each is one more way to bound an atom, and a proof may try them all.
MAX_FACTS_PER_ATOM = 6
ARITHMETIC = ("arith.addi", "arith.subi", "arith.muli")

_SIGNS = {numbers[0]: sign for sign, numbers in PREDICATES.items()}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class Facts:
    """Inequalities that hold at some place, filed under their leading atoms."""

    def __init__(self, filed: Mapping[Any, tuple[Linear, ...]] | None = None) -> None:
        self.filed = filed or {}

    def plus(self, facts: Iterable[Index]) -> Facts:
        useful = [each for each in facts if isinstance(each, Linear)]
        if not useful:
            return self
        filed = dict(self.filed)
        for fact in useful:
            known = filed.get(key := leading(fact), ())
            if fact not in known:
                filed[key] = (fact, *known)[:MAX_FACTS_PER_ATOM]
        return Facts(filed)

    @property
    def all(self) -> list[Linear]:
        return [fact for facts in self.filed.values() for fact in facts]


def is_word(value: ir.Value) -> bool:
    return value.type in (integer_type(64), index_type())


def fitting(index: Index) -> list[Index]:
    return within(index, INT64_MIN, INT64_MAX)


def comparison(flag: ir.Value, truth: bool = True) -> tuple[str, ir.Value, ir.Value] | None:
    """The signed comparison that holds if the flag is `truth`."""
    op = producer(flag)
    sign = _SIGNS.get(op.attributes["predicate"].value) if op and op.name == "arith.cmpi" else None
    if op is None or sign is None:
        return None
    return sign if truth else _OPPOSITES[sign], op.operands[0], op.operands[1]


def inequalities(sign: str, difference: Index) -> list[Index]:
    """`difference <sign> 0`, for any sign but `!=`."""
    if sign == "==":
        return [difference, -difference]
    excess = difference if sign[0] == "<" else -difference
    return [excess if sign.endswith("=") else excess + 1]


def implied(flag: ir.Value, truth: bool = True) -> list[Index]:
    """What follows from the flag being `truth`."""
    return [fact for each in outcomes(flag, truth) for fact in _implied_directly(*each)]


def _implied_directly(flag: ir.Value, truth: bool) -> list[Index]:
    if producer(flag) is None:
        return _implied_by_carried(flag) if truth and definer(flag).name == "scf.while" else []
    compared = comparison(flag, truth)
    if compared is None or not is_word(compared[1]):
        return []
    difference = index_of(compared[1]) - index_of(compared[2])
    if compared[0] != "!=":
        return inequalities(compared[0], difference)
    return [side + 1 for side in (difference, -difference) if upper_bound(side) <= 0]


def _implied_by_carried(flag: ir.Value) -> list[Index]:
    """A `while` carries the outcome of its test, made before it and after each iteration."""
    loop = definer(flag)
    if flag.owner != body(loop):
        return []
    yielded, at = terminator(body(loop, 1)).operands, flag.arg_number
    carried = [
        (atom(argument), index_of(loop.operands[place]), index_of(yielded[place]))
        for place, argument in enumerate(body(loop).arguments)
        if is_word(argument)
    ]
    at_entry, found = implied(loop.operands[at]), []
    computed = [each for each in outcomes(yielded[at], True) if producer(each[0]) is not None]
    for rest in (fact for each in computed for fact in _implied_directly(*each)):
        general: Index = 0
        first: Index = 0
        for argument, initial, following in carried:
            if isinstance(following, Linear) and not is_known_at(following, loop):
                key = leading(following)
                factor = terms_of(rest).get(key, 0) // following.terms[key]
                rest = rest - following * factor
                general, first = general + argument * factor, first + initial * factor
        if is_known_at(rest, loop) and (
            first + rest in at_entry or lower_bound(-first - rest) >= 0
        ):
            found.append(general + rest)
    return found


def entry_facts(block: ir.Block) -> list[Index]:
    """What holds in a block because control has entered it."""
    op = block.owner.operation
    if op.name == "scf.if":
        return implied(op.operands[0], block == body(op))
    if op.name == "scf.for":
        return [index_of(op.operands[0]) + 1 - index_of(op.operands[1])]
    if op.name == "scf.while" and block != body(op):
        return implied(terminator(body(op)).operands[0])
    return []
