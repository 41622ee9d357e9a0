"""Which stores go past the caches, as non-temporal stores.

An ordinary store first reads its cache line from memory. For a result that is far larger than the
caches and that the program never reads, that is a third of the traffic of `x + 1`, and all in vain.
"""

from __future__ import annotations

from collections.abc import Set

from mlir import ir

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.ir.index import index_val, is_multiple
from ngjit.ir.linear import Index, is_size
from ngjit.ir.scalar import Val
from ngjit.ir.strides import usual_value
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.analysis.aliasing import is_result
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.vector.schedule.registers import Block
from ngjit.passes.vector.schedule.vector_axis import transposed_axis
from ngjit.target import Target

LINE_BYTES = SCRATCH_ALIGNMENT
MIN_STREAMED_BYTES = 8 << 20
MIN_RUN_BYTES = 4096  # unless a run is whole cache lines, its two ends are stored as usual
MIN_VECTOR_BYTES = 32
MAX_STREAMS = 4  # the CPU gathers only a few lines at a time


def _least_bytes(target: Target) -> int:
    """The last cache also holds the operands, and what other cores work on."""
    return max(MIN_STREAMED_BYTES, target.l3_bytes // 4)


def _buffer_bytes(base: ir.Value) -> Index:
    count = item_count(base) or 0
    return count * item_bytes(base) if is_size(count) else 0


def large_unread_buffers(kernels: Kernels, target: Target) -> set[ir.Value]:
    touches = [each for function in kernels.functions for each in kernels.touches_inside(function)]
    unread = {each.base for each in touches} - {each.base for each in touches if not each.is_write}
    return {base for base in unread if usual_value(_buffer_bytes(base)) >= _least_bytes(target)}


def streamed_stores(
    kernel: Kernel, block: Block, candidates: Set[ir.Value], target: Target
) -> tuple[int, ...]:
    """Their places in `Kernel.stores`."""
    axis, stores = block.vector_axis, [access for access, _ in kernel.stores]
    if axis is None or kernel.folds or kernel.role or target.vector_bytes < MIN_VECTOR_BYTES:
        return ()
    is_in_runs = block.row_axis is None and all(
        transposed_axis(kernel, each, axis) is None for each in kernel.loads
    )

    def can_stream(place: int) -> bool:
        base, at = stores[place]
        block_bytes = block.width * item_bytes(base)
        if base not in candidates or at.strides[axis] != 1 or block_bytes % MIN_VECTOR_BYTES:
            return False
        if block_bytes % LINE_BYTES == 0 and starts_at_lines(kernel, block, place):
            return True
        return is_in_runs and kernel.sizes[axis] * item_bytes(base) >= MIN_RUN_BYTES

    places = tuple(filter(can_stream, range(len(stores))))
    return places if len(places) <= MAX_STREAMS else ()


def streaming_pays(kernel: Kernel, places: tuple[int, ...], target: Target) -> Val | None:
    """The test of a size that is known only at run time. None if it is known already."""
    size = _buffer_bytes(kernel.stores[places[0]].access.base)
    return None if isinstance(size, int) else index_val(size) >= _least_bytes(target)


def starts_at_lines(kernel: Kernel, block: Block, place: int) -> bool:
    """Does each run of the store begin at a cache line, as a result's first item does?"""
    base, at = kernel.stores[place].access
    steps = [stride for axis, stride in enumerate(at.strides) if axis != block.vector_axis]
    line = LINE_BYTES // item_bytes(base)
    return is_result(base) and all(is_multiple(each, line) for each in (at.offset, *steps))
