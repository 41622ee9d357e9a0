"""Run the iterations of each chosen loop side by side, one in each lane of a vector.

    for i in range(n):  {ng.lanes = 8}       for first in range(0, n, 8):
        z = x[i]                                 z, active = x[first:first + 8], lanes < n - first
        while z < 4: z = f(z)          =>        while any(active &= z < 4): z = f(z) ...
        y[i] = z                                 y[first:first + 8] = each lane's z as it left

A vector in which a check fails stores nothing. The scalar loop then runs its iterations again,
and so raises what Python raises, after the same writes.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import FALLBACK, LANES, PARALLEL
from ngjit.ir.control import Values, branch, when
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.editing import clone, erase_op
from ngjit.ir.index import ceil_div, greatest, index_of, index_val, is_multiple, least
from ngjit.ir.operations import definer, walk
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, scalar_type
from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.divergence import ACCESSES
from ngjit.passes.scalar.loops import may_fail
from ngjit.passes.settings import Settings
from ngjit.passes.vector.masked_memory import has_masked_moves
from ngjit.passes.vector.widening import Widener
from ngjit.target import Target


def run(module: ir.Module, settings: Settings) -> None:
    for loop in [op for op in walk(module.operation, "scf.for") if LANES.is_on(op)]:
        with ir.InsertionPoint(loop), loop.location:
            _emit_vector_loop(loop, settings.target)
        erase_op(loop)


def _emit_vector_loop(loop: ir.Operation, target: Target) -> None:
    lanes = int(LANES.get(loop))
    start, stop, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    count = ceil_div(greatest(stop, start) - start, step)
    sizes = [item_bytes(op.operands[-2]) for op in walk(loop, *ACCESSES)]
    has_tail = not is_multiple(count, lanes)
    masks_tail = has_tail and all(has_masked_moves(target, size) for size in sizes)
    flag = scalar_type(BOOL)

    with counted_loop(ceil_div(count, lanes)) as number:
        first, left = start + number * (lanes * step), index_val(count - number * lanes)

        def in_vectors() -> Values:
            widener = Widener(loop, lanes, target, index_val(first), left if masks_tail else None)
            return [widener.emit_body().value]

        if has_tail and not masks_tail:
            (is_done,) = branch(
                left >= lanes, [flag], in_vectors, lambda: [constant(0, BOOL).value]
            )
        else:
            (is_done,) = in_vectors()
        if may_fail(loop) or has_tail != masks_tail:
            with when(~Val(is_done)):
                bounds = [
                    index_val(each).value for each in (first, least(first + lanes * step, stop))
                ]
                _emit_one_by_one(loop, bounds)
    if PARALLEL.is_on(loop):
        PARALLEL.set(definer(next(iter(number.terms))))


def _emit_one_by_one(loop: ir.Operation, bounds: Values) -> None:
    copy = clone(loop, bounds)
    LANES.remove(copy)
    PARALLEL.remove(copy)
    FALLBACK.set(copy)
