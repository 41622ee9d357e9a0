"""Let a kernel's result overwrite an operand that it is the last to read.

generic { e[i] = exp(x[i]) }             generic { out[i] = exp(x[i]) }
generic { out[i] = e[i] / total }   =>   generic { out[i] = out[i] / total }
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.editing import move_before
from ngjit.ir.index import at_most
from ngjit.ir.operations import definer
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import buffer_size, item_count
from ngjit.passes.analysis.aliasing import escapes, is_result, origins
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import Step, local_buffers
from ngjit.passes.settings import Settings


def run(kernels: Kernels, settings: Settings) -> None:
    for block in kernels.blocks():
        steps = kernels.steps(block)
        if sum(bool(step.kernel) for step in steps) > 1:
            homes = _homes(steps, block)
            kernels.set_steps(block, [_rehoused(step, homes) for step in steps])


def _homes(steps: list[Step], block: ir.Block) -> dict[ir.Value, ir.Value]:
    """For each buffer that shares another's memory, that other one."""
    first: dict[ir.Value, Step] = {}
    last: dict[ir.Value, Step] = {}
    pinned = set()  # used by scalar code, which we do not rewrite
    for step in steps:
        for origin in (origin for each in step.touches for origin in origins(each.base)):
            first.setdefault(origin, step)
            last[origin] = step
            if not step.kernel:
                pinned.add(origin)
    local = {base for base in local_buffers(block) if not escapes(base)}
    movable = local - pinned
    chains: dict[ir.Value, list[ir.Value]] = {}  # under its last buffer
    for step in steps:
        kernel = step.kernel
        dying = [each.payload.base for each in kernel.loads] if kernel else []
        dying = [base for base in dying if base in movable and last[base] is step]
        for target, _ in kernel.stores if kernel else ():
            base = target.base
            is_fresh = base in local or (is_result(base) and base.owner == block)
            if not kernel or not is_fresh or first[base] is not step or base in chains:
                continue
            source = next((each for each in dying if can_overwrite(kernel, each, target)), None)
            if source is not None:
                dying = [each for each in dying if each != source]
                chains[base] = [*chains.pop(source, []), source]
    homes: dict[ir.Value, ir.Value] = {}
    for base, chain in chains.items():
        home = base
        if not is_result(base) and buffer_size(base) == DYNAMIC:  # its size is computed too late
            home = next(each for each in (*chain, base) if item_count(each) == item_count(base))
            chain = (
                [*chain[chain.index(home) :], base] if home in chain and base not in pinned else []
            )
        elif not is_result(base):  # it is now needed earlier
            move_before(definer(base), block.operations[0].operation)
        homes |= dict.fromkeys(chain, home)
    return homes


def can_overwrite(kernel: Kernel, source: ir.Value, target: Access) -> bool:
    """Does each point read, of `source`, only the item that it is about to write?"""
    needed, room = item_count(source), item_count(target.base)
    writes = [each for each in kernel.written if each.base in (source, target.base)]
    loads = [each for each in kernel.loads if each.payload.base in (source, target.base)]
    return (
        source.type.element_type == target.base.type.element_type
        and needed is not None
        and room is not None
        and at_most(needed, room)
        and (needed == room or isinstance(room, int) or is_result(target.base))
        and writes == [target]
        and all(not each.operands and each.payload == Access(source, target.at) for each in loads)
    )


def _rehoused(step: Step, homes: dict[ir.Value, ir.Value]) -> Step:
    if not step.kernel or not any(each.base in homes for each in step.touches):
        return step
    return step.replaced(
        step.kernel.moved(lambda old: Access(homes.get(old.base, old.base), old.at))
    )
