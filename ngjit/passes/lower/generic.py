"""Turn every `linalg.map` into a `linalg.generic`, so that later passes know one kind of loop.

    linalg.map ins(%a, %b) outs(%c)        linalg.generic {identity maps, parallel iterators}
      (%x, %y, %z) { body }           =>     ins(%a, %b) outs(%c) { ^bb0(%x, %y, %z): body }

It works on tensors and on memrefs, and on a map with no inputs.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import erase_op, move_block, replace_results
from ngjit.ir.operations import body, emit, segments, walk
from ngjit.ir.stock.linalg import generic_attributes
from ngjit.passes.settings import Settings


def run(module: ir.Module, settings: Settings) -> None:
    for op in walk(module.operation, "linalg.map"):
        *inputs, output = op.operands
        rank = output.type.rank
        with ir.InsertionPoint(op), op.location:
            generic = emit(
                "linalg.generic",
                [*inputs, output],
                [result.type for result in op.results],
                regions=1,
                operandSegmentSizes=segments(inputs, [output]),
                **generic_attributes(rank, [range(rank)] * (len(inputs) + 1), reduced=()),
            )
        move_block(body(op), generic.regions[0])
        replace_results(op, generic.results)
        erase_op(op)
