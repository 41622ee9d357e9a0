"""Deciding at run time whether a loop gets threads, by cutting it into many pieces or into one."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import loop as counted_loop
from ngjit.ir.editing import move_into_place, set_operands
from ngjit.ir.index import ceil_div, greatest, index_of, index_val, least
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import definer
from ngjit.ir.scalar import Val, maximum, select
from ngjit.passes.analysis.cost.trips import lanes_of_loop

# Enough to balance any number of threads; each piece costs a few nanoseconds.
MAX_PIECES = 1024


def cut_into_pieces(loop: ir.Operation, is_large: Val) -> ir.Operation:
    """The loop over the pieces, each of which is a whole number of vectors."""
    start, stop, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    grain, span = step * lanes_of_loop(loop), greatest(stop, start) - start
    share = index_val(ceil_div(span, grain * MAX_PIECES) * grain)
    size = maximum(select(is_large, share, index_val(span)), 1)
    count = (index_val(span) + size - 1) / size
    with counted_loop(least(atom(count.value), MAX_PIECES)) as piece:
        # The clamp changes nothing, and keeps the counter's range evident.
        first: Index = greatest(atom((index_val(piece) * size + index_val(start)).value), start)
        set_operands(loop, [index_val(first).value])
        set_operands(
            loop, [index_val(least(atom((index_val(first) + size).value), stop)).value], first=1
        )
        move_into_place([loop])
    return definer(next(iter(piece.terms)))
