"""Give every temporary a place in one arena, which the runtime keeps between calls.

    %a = memref.alloc() ... last use of %a        %a = memref.view %arena[0]
    %b = memref.alloc()                      =>   %b = memref.view %arena[0]

Buffers share bytes if their lifetimes do not meet. One that fits in a result, and is dead before
that is written, lives there. Of the rest the largest are placed first, each at the lowest offset
that is free. The main function has one arena, and each thread one for its tasks.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace

from mlir import ir

from ngjit.contract.abi import SCRATCH_ALIGNMENT, Needs
from ngjit.ir.editing import replace_op
from ngjit.ir.index import emit_index, index_of, index_val
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, emit, update_signature, walk
from ngjit.ir.scalar import Val, constant, select
from ngjit.ir.types import BOOL, DYNAMIC, INT64, buffer_type, index_type, integer_type
from ngjit.ir.view import buffer_size, item_bytes, load, on_stack, store
from ngjit.passes.analysis.aliasing import is_result
from ngjit.passes.analysis.cost.duration import most_cycles
from ngjit.passes.analysis.cost.trips import evident_trips
from ngjit.passes.analysis.liveness import Lifetime, Liveness, earlier_instances
from ngjit.passes.calls.frames import add_frames
from ngjit.passes.calls.graph import routines
from ngjit.passes.lower.tasks import drivers
from ngjit.passes.settings import Settings

# LLVM can keep a buffer this small in registers if it is on the stack.
MAX_STACK_BYTES = 64
# Releasing the GIL and taking it back costs about a hundredth of this, if nobody else wants it.
MAX_CYCLES_WITH_GIL = 30_000


@dataclass(eq=False)
class _Temporary:
    op: ir.Operation
    lifetime: Lifetime
    holders: list[ir.Value]  # it needs a slot for each, and one more
    offset: int = 0
    host: ir.Value | None = None  # a result that it lives in, before that is written

    @property
    def slot_bytes(self) -> int:
        size = buffer_size(self.op.result) * item_bytes(self.op.result)
        return max(1, -(-size // SCRATCH_ALIGNMENT)) * SCRATCH_ALIGNMENT

    @property
    def end(self) -> int:
        return self.offset + self.slot_bytes * (len(self.holders) + 1)


def run(module: ir.Module, settings: Settings) -> None:
    main, *tasks = drivers(module)
    called = routines(module)
    is_brief = not called and most_cycles(main, evident_trips) <= MAX_CYCLES_WITH_GIL
    needs = replace(settings.findings.needs, is_parallel=bool(tasks), is_brief=is_brief)
    for function in (main, *tasks):
        size, sites = _plan(function, needs, settings.options.inplace)
        needs = replace(needs, reserve_sites=sites)
        if function is main:
            needs = replace(needs, shared_bytes=size)
        else:
            needs = replace(needs, thread_bytes=max(size, needs.thread_bytes))
    settings.findings.needs = needs
    if called:
        add_frames(
            module, max(_plan(each, Needs(), settings.options.inplace)[1] for each in called)
        )


def _plan(function: ir.Operation, needs: Needs, shares: bool) -> tuple[int, int]:
    """Adds the arena as the last parameter. Returns its size, and the next free reserve site."""
    allocations, sites = walk(function, "memref.alloc"), needs.reserve_sites
    liveness = Liveness(function) if allocations else None
    temporaries = [
        _Temporary(op, liveness.lifetime(op.result) or Lifetime(0, 0), earlier_instances(op))
        for op in allocations
        if liveness
    ]
    if liveness and shares and not needs.zeroed_results:
        _borrow_results(function, list(filter(_is_in_arena, temporaries)), liveness)
    size = _place(
        [each for each in temporaries if _is_in_arena(each) and each.host is None], shares
    )
    arena = body(function).add_argument(buffer_type(integer_type(8), size), function.location)
    update_signature(function)
    for each in temporaries:
        with ir.InsertionPoint(each.op), each.op.location:
            buffer = _buffer(each, function, arena, sites)
        if buffer_size(buffer) == DYNAMIC:
            sites += len(each.holders) + 1
        replace_op(each.op, [buffer])
    return size, sites


def _is_in_arena(temporary: _Temporary) -> bool:
    is_small = not temporary.holders and temporary.slot_bytes <= MAX_STACK_BYTES
    return buffer_size(temporary.op.result) != DYNAMIC and not is_small


def _borrow_results(
    function: ir.Operation, temporaries: list[_Temporary], liveness: Liveness
) -> None:
    for result in filter(is_result, body(function).arguments):
        taken = [Lifetime((liveness.lifetime(result) or Lifetime(0, 0)).first, sys.maxsize)]
        for each in sorted(temporaries, key=lambda each: (-each.end, -each.lifetime.last)):
            buffer = each.op.result
            is_alike = buffer.type.element_type == result.type.element_type
            fits = is_alike and buffer_size(buffer) <= buffer_size(result)
            if (
                fits
                and each.host is None
                and not each.holders
                and not any(map(each.lifetime.meets, taken))
            ):
                each.host = result
                taken.append(each.lifetime)


def _place(temporaries: list[_Temporary], shares: bool) -> int:
    placed: list[_Temporary] = []
    for new in sorted(temporaries, key=lambda each: -each.end):
        rivals = [old for old in placed if not shares or old.lifetime.meets(new.lifetime)]
        for old in sorted(rivals, key=lambda each: each.offset):
            if new.end > old.offset:
                new.offset = max(new.offset, old.end)
        placed.append(new)
    return max((each.end for each in placed), default=0)


def _buffer(temporary: _Temporary, function: ir.Operation, arena: ir.Value, site: int) -> ir.Value:
    type_, slots = temporary.op.result.type, len(temporary.holders) + 1

    if temporary.host is not None:
        return emit("ng.retype", [temporary.host], [type_]).result

    def in_slot(slot: Index) -> ir.Value:
        if type_.shape[0] == DYNAMIC:
            operands = [index_val(site + slot), index_val(index_of(temporary.op.operands[0]))]
            return emit("ng.reserve", [each.value for each in operands], [type_]).result
        offset = emit_index(temporary.offset + slot * temporary.slot_bytes)
        return emit("memref.view", [arena, offset], [type_]).result

    if not temporary.holders and (type_.shape[0] == DYNAMIC or _is_in_arena(temporary)):
        return in_slot(0)
    with ir.InsertionPoint.at_block_begin(body(function)):
        if not temporary.holders:
            return on_stack(type_.element_type, type_.shape[0])
        addresses = on_stack(integer_type(64), slots)
        for slot in range(slots):
            store(constant(0, INT64).value, addresses, slot)
    free = _free_slot(addresses, temporary.holders)
    buffer = in_slot(free)
    store(_address(buffer).value, addresses, free)
    return buffer


def _free_slot(addresses: ir.Value, holders: list[ir.Value]) -> Index:
    """A slot that no loop-carried array is in, since a loop may keep an old one indefinitely."""
    held, choice = list(map(_address, holders)), constant(len(holders), INT64)
    for slot in range(len(holders)):
        address, is_held = Val(load(addresses, slot)), constant(False, BOOL)
        for each in held:
            is_held = is_held | address.equals(each)
        choice = select(is_held, choice, slot)
    return atom(choice.value)


def _address(buffer: ir.Value) -> Val:
    index = emit("memref.extract_aligned_pointer_as_index", [buffer], [index_type()]).result
    return index_val(atom(index))
