"""Which axis the lanes of a vector should run along, by counting operations for each choice."""

from __future__ import annotations

from collections.abc import Mapping

from ngjit.ir.linear import Index
from ngjit.ir.strides import usual_distance
from ngjit.passes.analysis.cost.prices import FUNCTION_COST
from ngjit.passes.kernels.model.cost import combiner_cost, cost, point_cost, widest_item
from ngjit.passes.kernels.model.expr import Access, Expr
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.target import Target

# Up to this stride, whole vectors are loaded or stored and shuffled. Beyond it, items go singly.
MAX_SHUFFLED_STRIDE = 4
# An inner axis this short is unrolled whole, and the vectors run along the next.
MAX_UNROLLED_EXTENT = MAX_SHUFFLED_STRIDE
MIN_TRANSPOSED_EXTENT, TRANSPOSE_COST = 4, 4
# A copy in a better layout must be read this often, and spare this many loads, to repay a kernel.
MIN_PACKING_REUSE, MIN_PACKED_LOADS = 6, 1 << 14
# So few items are better left in scalar registers.
MAX_SCALAR_POINTS = 4


Packable = Mapping[Expr, int]
"""The loads that may yet be copied to a better layout, and how many runs one copy would serve."""


def vector_axis(kernel: Kernel, target: Target, packable: Packable) -> int | None:
    """None asks for scalar code."""
    if not target.vector_bytes or kernel.size() <= MAX_SCALAR_POINTS or _is_down_a_column(kernel):
        return None
    lanes = target.lanes(widest_item(kernel))
    may_reorder = all(fold.is_commutative for fold in kernel.folds)
    axes = kernel.memory_order(range(kernel.rank) if may_reorder else kernel.parallel)
    costs: dict[int | None, float] = {
        axis: _cost_along(kernel, axis, lanes, packable) for axis in reversed(axes)
    }
    costs[None] = kernel.size() * point_cost(kernel)
    return min(costs, key=lambda axis: costs[axis])


def _is_down_a_column(kernel: Kernel) -> bool:
    """Gathers would read each item of such a stencil several times, where scalar code keeps it."""
    if kernel.rank != 1 or point_cost(kernel) > 2 * FUNCTION_COST:
        return False
    ats = [each.payload for each in kernel.loads if not each.operands]
    far = {(base, at.offset): at for base, at in ats if at.distance(0) > MAX_SHUFFLED_STRIDE}
    return any((base, offset + at.strides[0]) in far for (base, offset), at in far.items())


def reuse(kernel: Kernel, load: Expr) -> int:
    return kernel.size() // kernel.size(load.axes)


def transposed_axis(kernel: Kernel, load: Expr, axis: int) -> int | None:
    """The axis along which a load that is strided along `axis` could read whole rows."""
    strides = load.payload.at.strides
    if kernel.folds or load.operands or usual_distance(strides[axis]) <= MAX_SHUFFLED_STRIDE:
        return None
    rows = [each for each in range(kernel.rank) if kernel.sizes[each] >= MIN_TRANSPOSED_EXTENT]
    return next((each for each in rows if strides[each] == 1), None)


def interleaved_axis(kernel: Kernel, access: Access, axis: int) -> int | None:
    """The short axis that fills the gaps which a store leaves along `axis`."""
    strides = access.at.strides
    short = [each for each in kernel.parallel if kernel.extents[each] == strides[axis]]
    is_close = strides[axis] in range(2, MAX_UNROLLED_EXTENT + 1)
    return next((each for each in short if strides[each] == 1 and is_close), None)


def _cost_along(kernel: Kernel, axis: int, lanes: int, packable: Packable) -> float:
    active = min(lanes, kernel.sizes[axis])
    fraction = -(-kernel.sizes[axis] // lanes) / kernel.sizes[axis]
    vectors = kernel.size() * fraction

    def runs(node: Expr) -> float:
        """How often it is evaluated, if it is hoisted as far as it can be."""
        return kernel.size(node.axes) * (fraction if axis in node.axes else 1)

    def moving(stride: Index) -> float:
        distance = usual_distance(stride)
        return 1 if stride == 1 else 2 * (distance if distance <= MAX_SHUFFLED_STRIDE else active)

    def loading(load: Expr) -> float:
        if axis not in load.axes:
            return vectors / 2 if load in kernel.shared_loads else runs(load)
        is_gather = any(axis in each.axes for each in load.operands)
        each = 2 * active if is_gather else moving(load.payload.at.strides[axis])
        if transposed_axis(kernel, load, axis) is not None:
            each = TRANSPOSE_COST
        times = reuse(kernel, load) * packable.get(load, 0)
        if times >= MIN_PACKING_REUSE and times * kernel.size(load.axes) >= MIN_PACKED_LOADS:
            each = min(each, 1 + each / times)
        is_unrolled = any(kernel.size(load.axes) * rows >= kernel.size() for rows in short)
        return each * (runs(load) if is_unrolled else vectors)

    interleaved = (interleaved_axis(kernel, store.access, axis) for store in kernel.stores)
    short = [kernel.sizes[each] for each in interleaved if each is not None]
    total = sum(cost([each]) * runs(each) for each in kernel.nodes if each.operands)
    total += sum(map(loading, kernel.loads))
    total += vectors * sum(combiner_cost(fold.combiner) for fold in kernel.folds)
    total += vectors * sum(moving(store.access.at.strides[axis]) for store in kernel.stores)
    if axis in kernel.reduced:
        merging = sum(combiner_cost(fold.merger) + len(fold.accesses) for fold in kernel.folds)
        return total + kernel.size(kernel.parallel) * merging * active.bit_length()
    totals = sum(moving(each.at.strides[axis]) for fold in kernel.folds for each in fold.accesses)
    return total + vectors / kernel.size(kernel.reduced) * totals
