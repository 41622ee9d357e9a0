"""Compute from the loop's own counter a variable that every iteration steps alike.

    for i in range(n):                       for i in range(n):
        out[k] = x[i]                  =>        out[k + 2 * i] = x[i]
        k += 2                               k += 2 * max(n, 0)

The loop then carries nothing, and may be independent.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_value, set_operands
from ngjit.ir.index import greatest, index_of, index_val
from ngjit.ir.linear import atom
from ngjit.ir.operations import body, terminator
from ngjit.passes.analysis.bounds.conditions import is_word
from ngjit.passes.canonicalize import fold_constants
from ngjit.passes.scalar.loops import has_moderate_bounds, innermost_first, outermost_loops
from ngjit.passes.settings import Settings

# With moderate bounds, such steps add up without overflow.
MAX_STEP = 1 << 17


def run(module: ir.Module, settings: Settings) -> None:
    has_changed = False
    for loop in innermost_first(outermost_loops(module)):
        for place in range(len(loop.results)):
            step = constant_step(loop, place)
            if step:
                _close(loop, place, step)
                has_changed = True
    if has_changed:
        fold_constants(module)  # drops the values that are now only passed on


def constant_step(loop: ir.Operation, place: int) -> int | None:
    """Of a carried integer that cannot wrap around, in a loop that counts by one."""
    if loop.name != "scf.for" or not is_word(loop.results[place]):
        return None
    step = index_of(terminator(body(loop)).operands[place]) - atom(body(loop).arguments[1 + place])
    if not isinstance(step, int) or abs(step) > MAX_STEP or index_of(loop.operands[2]) != 1:
        return None
    return step if has_moderate_bounds(loop) else None


def _close(loop: ir.Operation, place: int, step: int) -> None:
    """The check of each addition stays, so the sums before it are known to fit."""
    start, stop, initial = (index_of(loop.operands[at]) for at in (0, 1, 3 + place))
    counter, argument = body(loop).arguments[0], body(loop).arguments[1 + place]
    with ir.InsertionPoint.at_block_begin(body(loop)), loop.location:
        grown = index_val((atom(counter) - start) * step)
        replace_value(argument, index_val(atom(grown.value) + initial).value)
    set_operands(terminator(body(loop)), [argument], first=place)
    with ir.InsertionPoint.after(loop), loop.location:
        grown = index_val((greatest(stop, start) - start) * step)
        replace_value(loop.results[place], index_val(atom(grown.value) + initial).value)
