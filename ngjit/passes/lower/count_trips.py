"""Count the iterations of a loop whose counter might step past the greatest int64, and wrap.

    for i in range(a, b, 4):       =>    for n in range(len(range(a, b, 4))):
        ...                                  i = a + 4 * n

Up to here an `scf.for` means Python's `range`. From here on it adds the step and then compares.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_value, set_operands
from ngjit.ir.index import INT64_MAX, index_of, index_val
from ngjit.ir.integers import range_length
from ngjit.ir.operations import body, walk
from ngjit.ir.scalar import Val, minimum
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for loop in list(filter(may_wrap, walk(module.operation, "scf.for"))):
        _count(loop)


def may_wrap(loop: ir.Operation) -> bool:
    stop, step = map(index_of, list(loop.operands)[1:3])
    return step != 1 and not prover().proves([stop - 1 + step - INT64_MAX], prover().facts_at(loop))


def _count(loop: ir.Operation) -> None:
    start, stop, step = map(Val, list(loop.operands)[:3])
    with ir.InsertionPoint(loop), loop.location:
        count = minimum(range_length(start, stop, step), INT64_MAX)  # no loop gets further
        set_operands(loop, [index_val(0).value, count.value, index_val(1).value])
    number = body(loop).arguments[0]
    with ir.InsertionPoint.at_block_begin(body(loop)), loop.location:
        distance = step * step  # its first operand becomes the number, once that has no other use
        replace_value(number, (start + distance).value)
        set_operands(distance.value.owner.operation, [number])
