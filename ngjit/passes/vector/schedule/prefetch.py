"""Which streams to fetch ahead of, where the hardware's own prefetchers fall behind.

The hardware's prefetchers stop at the end of each page, wait while a tile is worked on, and fetch
nothing for writing. A kernel that only reads is as fast without help.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from ngjit.ir.linear import is_size
from ngjit.ir.strides import usual_value
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import Block
from ngjit.passes.vector.schedule.vector_axis import transposed_axis

# A page ahead, or for a transpose, whose rows are short, one of its inner tiles.
STREAM_AHEAD_BYTES, TRANSPOSE_AHEAD_BYTES = 4096, 256
# With shorter runs, what lies ahead mostly belongs to another tile.
MIN_RUN_BYTES = 1024


class Prefetch(NamedTuple):
    access: int  # its place in `Kernel.accesses`
    ahead: int  # items


def prefetches_of(kernel: Kernel, block: Block, settings: Settings) -> tuple[Prefetch, ...]:
    axis = block.vector_axis
    if axis is None or not kernel.stores or kernel.is_contraction or kernel.role:
        return ()
    transposes = any(transposed_axis(kernel, each, axis) is not None for each in kernel.loads)
    ahead = TRANSPOSE_AHEAD_BYTES if transposes else STREAM_AHEAD_BYTES
    gathered = {each.payload for each in kernel.loads if each.operands}
    leaders: dict[ir.Value, int] = {}  # of a stencil's accesses, the one furthest ahead
    accesses = kernel.accesses
    for place, (base, at) in enumerate(accesses):
        is_stream = at.strides[axis] == 1 and len(at.axes) == kernel.rank
        count = item_count(base) or 0
        usual_items = usual_value(count) if is_size(count) else 0
        is_large = usual_items * item_bytes(base) > settings.target.l2_bytes // 2
        is_long = transposes or kernel.sizes[axis] * item_bytes(base) >= MIN_RUN_BYTES
        if is_stream and is_large and is_long and accesses[place] not in gathered:
            leader = accesses[leaders.setdefault(base, place)]
            if usual_value(at.offset - leader.at.offset) > 0:
                leaders[base] = place
    return tuple(Prefetch(place, ahead // item_bytes(base)) for base, place in leaders.items())
