"""Hand a stored value to the next iteration in a register, instead of through memory.

    for j in range(1, n):                    left = c[0]
        c[j] = f(c[j - 1])             =>    for j in range(1, n):
                                                 c[j] = left = f(left)

A load that waits for a store adds five cycles to each link of such a chain.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_op
from ngjit.ir.index import index_of
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, children
from ngjit.ir.strides import strides_in
from ngjit.ir.view import load
from ngjit.passes.analysis.accesses import Reference, meets_any, own_references, references
from ngjit.passes.analysis.bounds.atoms import is_available, is_known_at
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.scalar.forward_loads import Contents, note_effects
from ngjit.passes.scalar.loops import (
    add_yielded,
    inner_loops,
    innermost_first,
    outermost_loops,
    with_more_results,
)
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        if loop.name == "scf.for" and not any(inner_loops(loop)):
            handed = handed_on(loop)
            if handed:
                _carry(loop, handed)


def handed_on(loop: ir.Operation) -> list[tuple[Reference, Index, ir.Operation]]:
    """Each load of what the last iteration stored, with its first position and that store."""
    counter, ops = body(loop).arguments[0], children(body(loop))
    start, _, step = map(index_of, list(loop.operands)[:3])
    at_end: Contents = {}
    for op in ops:
        note_effects(op, at_end)
    found, writes = [], []
    for op in ops:
        if op.name != "memref.load":
            writes += [each for each in references(op) if each.is_write]
            continue
        (read,) = own_references(op)
        position = read.position or 0
        stride = strides_in(position).get(counter, 0)
        first = position + (start - atom(counter)) * stride
        source, _ = at_end.get((read.base, position + step * stride), (read, None))
        if (
            source.is_write
            and is_available(read.base, loop)
            and is_known_at(first, loop)
            and prover().is_in_bounds(read.base, first, prover().facts_at(loop))
            and not meets_any(read, writes)
        ):
            found.append((read, first, source.op))
    return found


def _carry(loop: ir.Operation, handed: list[tuple[Reference, Index, ir.Operation]]) -> None:
    with ir.InsertionPoint(loop), loop.location:
        initial = [load(read.base, first) for read, first, _ in handed]
    loop = with_more_results(loop, [each.type for each in initial], initial)
    arguments = list(body(loop).arguments)[-len(handed) :]
    add_yielded(body(loop), [source.operands[0] for _, _, source in handed])
    for (read, _, _), argument in zip(handed, arguments, strict=True):
        replace_op(read.op, [argument])
