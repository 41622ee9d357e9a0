"""Give each depth of the calls a frame in the heap, for the routines' temporaries.

    func.func @f(%arena)                 func.func @f(%link)
      %b = ng.reserve(0, %n)       =>      %frame = %link[0], made if it is 0
      ng.call @f()                         %b = the frame's block for site 0, grown to %n
                                           ng.call @f(%frame)

A frame starts with the address of the next one. Then come the address and the size of each reserved
buffer, and the arena. All calls at one depth use the same frame, so only the first allocates.
"""

from __future__ import annotations

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.control import loop, when
from ngjit.ir.editing import remove_argument, replace_op, replace_value
from ngjit.ir.heap import blocks as heap
from ngjit.ir.index import index_of, index_val
from ngjit.ir.operations import body, emit, find_function, update_signature, users, walk
from ngjit.ir.scalar import Val, maximum, minimum
from ngjit.ir.types import integer_type
from ngjit.ir.view import buffer_size, item_bytes, load, on_stack, store
from ngjit.passes.calls.graph import pass_down, routines

_MAX_ITEMS = 1 << 56  # asking for this many is sure to fail, and their size still fits a word


def add_frames(module: ir.Module, sites: int) -> None:
    """Each routine's last parameter is its arena, and none has more than `sites` reserve sites."""
    arenas = [body(each).arguments[-1] for each in routines(module)]
    header = 1 + 2 * sites
    size = header * heap.WORD_BYTES + max(map(buffer_size, arenas))

    def enter(routine: ir.Operation, link: ir.Value) -> ir.Value:
        arena = body(routine).arguments[-2]
        with ir.InsertionPoint.at_block_begin(body(routine)):
            pool = heap.new_pool()
            address = _frame_at(pool, link, header, size)
            frame = heap.block_at(pool, address)
            replace_value(
                arena, heap.block_at(pool, address + header * heap.WORD_BYTES, arena.type)
            )
        for op in walk(routine, "ng.reserve"):
            with ir.InsertionPoint(op), op.location:
                replace_op(op, [_reserved(pool, frame, op)])
        return frame

    if sites or any(map(users, arenas)):
        with ir.InsertionPoint.at_block_begin(body(find_function(module, MAIN_FUNCTION))):
            first = on_stack(integer_type(64), 1)
            store(index_val(0).value, first, 0)
            link = emit("memref.cast", [first], [heap.words_type()]).result
        pass_down(module, link, enter)
    for routine, arena in zip(routines(module), arenas, strict=True):
        remove_argument(arena)
        update_signature(routine)


def _frame_at(pool: ir.Value, link: ir.Value, header: int, size: int) -> Val:
    address = Val(load(link, 0))
    with when(address.equals(0)):
        made = heap.resize(pool, address, index_val(size), heap.OWNED)
        with loop(header) as word:
            store(index_val(0).value, heap.block_at(pool, made), word)
        store(made.value, link, 0)
    return Val(load(link, 0))


def _reserved(pool: ir.Value, frame: ir.Value, op: ir.Operation) -> ir.Value:
    at = 1 + 2 * index_of(op.operands[0])
    size = minimum(maximum(Val(op.operands[1]), 1), _MAX_ITEMS) * item_bytes(op.result)
    with when(size > Val(load(frame, at + 1))):
        store(heap.resize(pool, Val(load(frame, at)), size, heap.OWNED).value, frame, at)
        store(size.value, frame, at + 1)
    return heap.block_at(pool, Val(load(frame, at)), op.result.type)
