"""Copy an operand that a kernel reads many times into the layout that its vectors want.

    generic (i, j, k) { c[i, j] += a[i, k] * b[j, k] }
        =>   generic (k, j) { p[k, j] = b[j, k] }
             generic (i, j, k) { c[i, j] += a[i, k] * p[k, j] }

The copy is aligned, its rows fall evenly over the cache's sets, and it is made outside every loop
that would only repeat it.
"""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.ir.attributes import PARALLEL, TILES
from ngjit.ir.index import Index, at_most, greatest, least, upper_bound, values_in
from ngjit.ir.operations import is_inside
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import allocate, buffer_size, item_bytes
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.dependence import reach, spans_of
from ngjit.passes.analysis.work import most_trips, trip_count
from ngjit.passes.kernels.model.expr import Access, Affine, Expr, load
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.steps import Step, commit, kernel_steps
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import Block, register_block
from ngjit.passes.vector.schedule.vector_axis import MIN_PACKED_LOADS, MIN_PACKING_REUSE, reuse

# An operand that is only misaligned or spread out must be read far more often to repay a copy.
MIN_PANEL_REUSE = 48
# Work between two parallel loops keeps them from being collapsed into one.
MIN_OUTER_TILES = 8
MAX_PACKED_ITEMS = 1 << 25  # a larger copy would be a surprising amount of scratch
MAX_UNPADDED_LINES = 4  # the widest register block, whose rows should be consecutive


def run(module: ir.Module, settings: Settings) -> None:
    old = kernel_steps(module.operation)
    commit(old, [_packed(step, settings) for step in old])


def _packed(step: Step, settings: Settings) -> Step:
    kernel = step.kernel
    if not kernel or kernel.rank < 2 or kernel.role:
        return step
    places = {
        each: _earliest_place(step, kernel, each) for each in kernel.loads if not each.operands
    }
    repeats = {each: times for each, (_, times) in places.items()}
    block = register_block(kernel, settings.target, repeats)
    copies: dict[tuple[ir.Operation, frozenset[int]], list[Expr]] = defaultdict(list)
    for each, (place, times) in places.items():
        if _wants_packing(kernel, each, block, times):
            copies[place, each.axes].append(each)
    packed: dict[Expr, Expr] = {}
    for (place, axes), loads in copies.items():
        order = kernel.memory_order(axes)
        order.sort(key=lambda axis: (axis == block.vector_axis, axis in kernel.reduced))
        with ir.InsertionPoint(place):
            stores = tuple(
                Store(_room(kernel, each, order), _within_buffer(kernel, each)) for each in loads
            )
            copy = Kernel(kernel.extents, stores, lines=kernel.lines, role="pack")
            write_kernel(copy.with_axes(order))
        packed |= {each: load(store.access) for each, store in zip(loads, stores, strict=True)}
        settings.findings.kernels[kernel.report].packs_operands = True
    return step.replaced(kernel.rewritten(lambda old: packed.get(old, old))) if packed else step


def _wants_packing(kernel: Kernel, operand: Expr, block: Block, repeats: int) -> bool:
    if block.vector_axis not in operand.axes or block.vector_axis is None:
        return False
    times, items = reuse(kernel, operand) * repeats, kernel.size(operand.axes)
    is_bounded = all(
        upper_bound(kernel.extents[axis]) <= kernel.sizes[axis] for axis in operand.axes
    )
    if not is_bounded or items * times < MIN_PACKED_LOADS or items > MAX_PACKED_ITEMS:
        return False
    if _may_stray(operand) and kernel.guarding_axes - operand.axes:
        return False
    if operand.payload.at.strides[block.vector_axis] != 1:
        return times >= MIN_PACKING_REUSE
    is_panel = kernel.is_contraction and operand in kernel.shared_loads
    return is_panel and block.vector_axis not in kernel.reduced and times >= MIN_PANEL_REUSE


def _may_stray(operand: Expr) -> bool:
    """Could it lie outside its buffer when the kernel has no points, with no size to clamp to?"""
    base, at = operand.payload
    return buffer_size(base) == DYNAMIC and not isinstance(at.offset, int)


def _within_buffer(kernel: Kernel, operand: Expr) -> Expr:
    """The copy is made even if the kernel has no points; it then reads any items that exist."""
    base, at = operand.payload
    if buffer_size(base) == DYNAMIC:
        return operand
    low, high = reach(0, spans_of(at.strides, kernel.extents))
    offset = greatest(least(at.offset, buffer_size(base) - 1 - high), -low)
    return load(Access(base, Affine(offset, at.strides)))


def _room(kernel: Kernel, operand: Expr, order: list[int]) -> Access:
    """A buffer with the axes in `order`. Long rows take an odd number of cache lines."""
    line = SCRATCH_ALIGNMENT // item_bytes(operand.payload.base)
    strides, step = [0] * kernel.rank, 1
    for axis in reversed(order):
        strides[axis], step = step, step * kernel.sizes[axis]
        if axis == order[-1] and step > line // 2:
            lines = -(-step // line)
            step = line * (lines | 1 if lines > MAX_UNPADDED_LINES else lines)
    return Access(allocate(operand.type, step), Affine(0, tuple(strides)))


def _earliest_place(step: Step, kernel: Kernel, operand: Expr) -> tuple[ir.Operation, int]:
    """What a copy of the operand can go before, and how many runs of the kernel it then serves."""
    base, at = operand.payload
    indices: list[Index] = [at.offset, *(kernel.extents[axis] for axis in operand.axes)]
    needed = [base, *(value for index in indices for value in values_in(index))]
    best = place, times = step.op, 1
    while (around := place.parent).name == "scf.for" and _is_invariant(operand, needed, around):
        place, times = around, times * min(most_trips(around), MIN_PANEL_REUSE)
        outer = around.parent
        is_between = PARALLEL.is_on(around) and PARALLEL.is_on(outer)
        if not is_between or most_trips(outer) >= MIN_OUTER_TILES:
            best = place, times
    return best


def _is_invariant(operand: Expr, needed: list[ir.Value], loop: ir.Operation) -> bool:
    """A loop that may not run at all may also be guarding an access that is out of range."""
    base, count, whole = operand.payload.base, trip_count(loop), Step(loop)
    may_be_empty = TILES.is_on(loop) and not _may_stray(operand)
    return (
        (may_be_empty or (count is not None and at_most(1, count)))
        and not any(is_inside(value, loop) for value in needed)
        and not any(each.is_write and may_alias(each.base, base) for each in whole.touches)
        and not (not TILES.is_on(loop) and whole.may_fail)
    )
