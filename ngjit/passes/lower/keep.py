"""Move into the heap each buffer that a container may hold, so that it lives as long as needed.

    %a = memref.alloc()                 %a = ng.block(%pool, ng.resize(%fresh, 0, size))
    %at = ng.keep(%pool, %a)       =>   %at = the address of %a

A parameter stays where it is, and is only seen through the pool. Either way, the passes then know
that the buffer may be the one that is read back from the container.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import replace_op, replace_value, set_operands
from ngjit.ir.heap import blocks as heap
from ngjit.ir.index import greatest, index_val, least
from ngjit.ir.operations import definer, producer, walk
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.analysis.aliasing import is_allocation, origins
from ngjit.passes.settings import Settings

_MAX_ITEMS = 1 << 56  # asking for this many is sure to fail, and their size still fits a word


def run(module: ir.Module, settings: Settings) -> None:
    keeps = walk(module.operation, "ng.keep")
    pools = {each: op.operands[0] for op in keeps for each in origins(op.operands[1])}
    for op in keeps:
        with ir.InsertionPoint(op), op.location:
            replace_op(op, [heap.address_of(op.operands[1]).value])
    for buffer, pool in pools.items():
        if is_allocation(buffer):
            _allocate_in(pool, definer(buffer))
        elif producer(buffer) is None and buffer != pool:
            _see_through(pool, buffer)


def _allocate_in(pool: ir.Value, allocation: ir.Operation) -> None:
    """A new block disturbs no other, so it is made through a pool of its own."""
    buffer = allocation.result
    with ir.InsertionPoint(definer(pool)), allocation.location:
        fresh = heap.new_pool()
    with ir.InsertionPoint(allocation), allocation.location:
        count = least(greatest(item_count(buffer) or 0, 0), _MAX_ITEMS)
        address = heap.resize(fresh, index_val(0), index_val(count * item_bytes(buffer)))
        replace_op(allocation, [heap.block_at(pool, address, buffer.type)])


def _see_through(pool: ir.Value, parameter: ir.Value) -> None:
    with ir.InsertionPoint.after(definer(pool)), definer(pool).location:
        address = heap.address_of(parameter)
        block = heap.block_at(pool, address, parameter.type)
    replace_value(parameter, block)
    set_operands(definer(definer(address.value).operands[0]), [parameter])
