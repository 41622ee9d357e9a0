"""Give a program that has growable memory its heap, and collect garbage in its loops.

    scf.for iter_args(%a)               %older = the number of blocks
      %b = ng.resize(%pool, 0, n)  =>   scf.for iter_args(%a)
      scf.yield %b                        if the heap has doubled { call @heap_collect(%older, %a) }
                                          %b = call @heap_resize(0, n)
                                          ng.check(%b != 0)

At the start of an iteration, a block that the loop made can be reached only from what the loop
carries or from an older block. So those are all the roots, and no stack is searched.
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from ngjit.contract import abi
from ngjit.ir.control import LOOPS, when
from ngjit.ir.editing import replace_op, set_type
from ngjit.ir.heap import allocator
from ngjit.ir.heap import blocks as heap
from ngjit.ir.index import emit_index, index_val
from ngjit.ir.operations import (
    ancestors,
    blocks,
    body,
    call,
    emit,
    find_function,
    integer_attribute,
    update_signature,
    walk,
)
from ngjit.ir.scalar import Val, maximum
from ngjit.ir.types import buffer_type, integer_type
from ngjit.ir.view import buffer_size, load, on_stack, store
from ngjit.passes.calls.graph import pass_down, routines, traced_functions, walk_traced
from ngjit.passes.settings import Settings

# Less garbage than this stays in the caches, and is not worth a collection.
MIN_COLLECTED_BYTES = 1 << 20
# A call must have made one part in this many. Each depth of a recursion may leave so much behind.
CALLS_SHARE = 16


def run(module: ir.Module, settings: Settings) -> None:
    main = find_function(module, abi.MAIN_FUNCTION)
    if not walk_traced(module, "ng.pool"):
        return
    states = pass_down(module, _add_state(module, main, settings))
    for function, state in zip(traced_functions(module), states, strict=True):
        for op in walk(function, "ng.pool"):
            replace_op(op, [state])
    _collect_garbage(module, states)
    resizes = walk(module.operation, "ng.resize")
    resize = allocator.define_resize(module)
    for op in resizes:
        with ir.InsertionPoint(op), op.location:
            flags = index_val(integer_attribute(op, "flags")).value
            address = Val(call(resize, [*op.operands, flags]).result)
            emit("ng.check", [address.differs(0).value], failure=abi.OUT_OF_MEMORY)
        replace_op(op, [address.value])


def _add_state(module: ir.Module, main: ir.Operation, settings: Settings) -> ir.Value:
    """It lies at the end of the arena, where the entry finds it however the program ends."""
    arena = body(main).arguments[-1]
    offset = buffer_size(arena)
    size = offset + heap.STATE_WORDS * heap.WORD_BYTES
    set_type(arena, buffer_type(integer_type(8), size))
    update_signature(main)
    settings.findings.needs = replace(settings.findings.needs, shared_bytes=size)
    allocator.define_close(module, arena.type, offset)
    with ir.InsertionPoint.at_block_begin(body(main)):
        type_ = buffer_type(integer_type(64), heap.STATE_WORDS)
        state = emit("memref.view", [arena, emit_index(offset)], [type_]).result
        for word in range(heap.SURVIVED + 1):
            store(index_val(0).value, state, word)
        return emit("memref.cast", [state], [heap.words_type()]).result


def _collect_garbage(module: ir.Module, states: list[ir.Value]) -> None:
    def makers(function: ir.Operation) -> list[ir.Operation]:
        return list(filter(heap.makes_block, walk(function, "ng.resize")))

    calls_make_blocks, places = any(map(makers, routines(module))), []
    for function, state in zip(traced_functions(module), states, strict=True):
        calls = walk(function, "ng.call") if calls_make_blocks else []
        around = (each for op in (*makers(function), *calls) for each in ancestors(op))
        loops = dict.fromkeys(each for each in around if each.name in LOOPS)
        places += [(op, state) for op in (*loops, *calls)]
    collect = allocator.define_collect(module) if places else None
    for op, state in places:
        with op.location:
            (_collect_in if op.name in LOOPS else _collect_after)(op, state, collect)


def _collect_after(op: ir.Operation, state: ir.Value, collect: ir.Operation) -> None:
    """The roots are the call's results. Only what it made since the last collection counts."""
    function = next(each for each in ancestors(op) if each.name == "func.func")
    with ir.InsertionPoint.at_block_begin(body(function)):
        roots = on_stack(integer_type(64), max(len(op.results), 1))
    with ir.InsertionPoint(op):
        older, before = load(state, heap.COUNT), Val(load(state, heap.BYTES))
    with ir.InsertionPoint.after(op):
        now, survived = Val(load(state, heap.BYTES)), Val(load(state, heap.SURVIVED))
        with when(now - maximum(before, survived) > now / CALLS_SHARE + MIN_COLLECTED_BYTES):
            for at, each in enumerate(op.results):
                store(each, roots, at)
            count = index_val(len(op.results)).value
            call(collect, [state, older, heap.address_of(roots).value, count])
            store(load(state, heap.BYTES), state, heap.SURVIVED)


def _collect_in(loop: ir.Operation, state: ir.Value, collect: ir.Operation) -> None:
    iteration, word = blocks(loop)[-1], integer_type(64)
    carried = [
        each
        for each in iteration.arguments
        if each.type == word or isinstance(each.type, ir.MemRefType)
    ]
    function = next(op for op in ancestors(loop) if op.name == "func.func")
    with ir.InsertionPoint.at_block_begin(body(function)):
        limit, roots = on_stack(word, 1), on_stack(word, max(len(carried), 1))

    def set_limit() -> None:
        store((Val(load(state, heap.BYTES)) * 2 + MIN_COLLECTED_BYTES).value, limit, 0)

    with ir.InsertionPoint(loop):
        older = load(state, heap.COUNT)
        set_limit()
    with ir.InsertionPoint.at_block_begin(iteration):
        has_doubled = Val(load(state, heap.BYTES)) > Val(load(limit, 0))
        with when(has_doubled):
            for at, each in enumerate(carried):
                store(each if each.type == word else heap.address_of(each).value, roots, at)
            call(
                collect, [state, older, heap.address_of(roots).value, index_val(len(carried)).value]
            )
            set_limit()
