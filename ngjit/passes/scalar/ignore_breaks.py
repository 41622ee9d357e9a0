"""Do not choose a variable's next value by whether the loop ends, if nothing reads it afterwards.

    while goes_on:                           while goes_on:
        goes_on = k % d != 0           =>        goes_on = k % d != 0
        d = d + 1 if goes_on else 0              d = d + 1

A `break` is traced as such a flag. The select hides that `d` is an induction variable, and makes
each iteration wait for the test of the one before. If the choice is still an `scf.if`, its dead
side is made to yield the old value.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from ngjit.ir.editing import set_operands
from ngjit.ir.logic.flags import outcomes
from ngjit.ir.operations import body, producer, terminator, users
from ngjit.passes.analysis.bounds.conditions import comparison
from ngjit.passes.scalar.loops import innermost_first, outermost_loops
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        if loop.name == "scf.while":
            end = terminator(body(loop, 1))
            for place, old, live in list(dead_at_exit(loop)):
                choice = end.operands[place]
                op = choice.owner.operation
                if op.name == "arith.select":
                    set_operands(end, [op.operands[1 + live]], first=place)
                elif len(users(choice)) == 1 or _is_only_read_if(choice, live, end):
                    set_operands(terminator(body(op, 1 - live)), [old], first=choice.result_number)


def dead_at_exit(loop: ir.Operation) -> Iterator[tuple[int, ir.Value, int]]:
    """For each variable unread after the loop: its position, block argument and live side."""
    test, yielded = terminator(body(loop)), terminator(body(loop, 1)).operands
    going_on = [
        each
        for flag, truth in outcomes(test.operands[0], True)
        if flag in list(body(loop).arguments)
        for each in outcomes(yielded[flag.arg_number], truth)
    ]
    for place, argument in enumerate(body(loop).arguments):
        op = producer(yielded[place])
        if op is None or op.name not in ("arith.select", "scf.if") or users(argument) != [test]:
            continue
        at = list(test.operands).index(argument) - 1
        if at >= 0 and not users(loop.results[at]) and not isinstance(argument.type, ir.MemRefType):
            for side in (0, 1):
                if _is_among(op.operands[0], side == 0, going_on):
                    yield place, body(loop, 1).arguments[at], side
                    break


def _is_among(flag: ir.Value, truth: bool, known: list[tuple[ir.Value, bool]]) -> bool:
    compared = comparison(flag, truth)
    return any(
        each == (flag, truth) or (compared and compared == comparison(*each)) for each in known
    )


def _is_only_read_if(choice: ir.Value, live: int, end: ir.Operation) -> bool:
    """Apart from the end of the iteration, is it read only where its live side was taken?"""
    flag = choice.owner.operands[0]

    def is_guarded(op: ir.Operation) -> bool:
        while op.block != end.block:
            if op.parent.name == "scf.if":
                known = outcomes(op.parent.operands[0], op.block == body(op.parent))
                if _is_among(flag, live == 0, known):
                    return True
            op = op.parent
        return False

    readers = [each for each in users(choice) if each != end]
    return len(readers) == len(users(choice)) - 1 and all(map(is_guarded, readers))
