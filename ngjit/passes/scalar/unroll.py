"""Unroll inner loops of a few iterations, so that the loop around them is the innermost.

for i in range(n):                       for i in range(n):
    for d in range(2):             =>        v[i, 0] += f[0]
        v[i, d] += f[d]                      v[i, 1] += f[1]
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import LOOPS
from ngjit.ir.dialect import CALLS
from ngjit.ir.editing import clone_into_place, replace_op
from ngjit.ir.operations import body, children, walk
from ngjit.ir.scalar import constant_of, typed_constant
from ngjit.passes.canonicalize import fold_constants
from ngjit.passes.scalar.loops import inner_loops, innermost_first, outermost_loops
from ngjit.passes.settings import Settings

# The axes of a point, the channels of a pixel, one side of a small stencil, the bits of a byte.
MAX_TRIPS = 8
# The size of the unrolled loop. Each operation costs about a tenth of a millisecond to compile.
MAX_OPERATIONS = 240


def run(module: ir.Module, settings: Settings) -> None:
    has_changed = False
    for outer in outermost_loops(module):
        for loop in innermost_first(list(inner_loops(outer))):
            if is_short(loop):
                _unroll(loop)
                has_changed = True
    if has_changed:
        fold_constants(module)


def _counter_values(loop: ir.Operation) -> range | None:
    bounds = [constant_of(each) for each in list(loop.operands)[:3]]
    return None if None in bounds else range(*bounds)  # type: ignore[arg-type]


def is_short(loop: ir.Operation) -> bool:
    values = _counter_values(loop) if loop.name == "scf.for" else None
    if values is None or values[MAX_TRIPS:]:
        return False
    *inside, _ = walk(loop)
    names = {op.name for op in inside}
    is_scalar = names.isdisjoint((*LOOPS, "linalg.generic", "memref.alloc", *CALLS))
    return is_scalar and len(values) * len(inside) <= MAX_OPERATIONS


def _unroll(loop: ir.Operation) -> None:
    *ops, end = children(body(loop))
    counter, *arguments = body(loop).arguments
    carried = list(loop.operands)[3:]
    with ir.InsertionPoint(loop), loop.location:
        for number in _counter_values(loop) or ():
            mapping = dict(zip(arguments, carried, strict=True))
            mapping[counter] = typed_constant(number, counter.type)
            clone_into_place(ops, mapping)
            carried = [mapping.get(each, each) for each in end.operands]
    replace_op(loop, carried)
