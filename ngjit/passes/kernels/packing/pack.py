"""Copy an operand that a kernel reads many times into the layout that its vectors want.

    generic (i, j, k) { c[i, j] += a[i, k] * b[j, k] }
        =>   generic (k, j) { p[k, j] = b[j, k] }
             generic (i, j, k) { c[i, j] += a[i, k] * p[k, j] }

The copy is made outside every loop that would only repeat it.
"""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from ngjit.ir.attributes import PARALLEL, TILES
from ngjit.ir.index import at_most, greatest, least
from ngjit.ir.linear import Index, values_in
from ngjit.ir.operations import is_inside
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import buffer_size
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.cost.trips import evident_trips, trip_count
from ngjit.passes.analysis.dependence import reach, spans_of
from ngjit.passes.kernels.model.expr import Access, Affine, Expr, load
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.kernels.packing.copies import packed_copy, reading_copies
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.registers import Block, register_block
from ngjit.passes.vector.schedule.vector_axis import MIN_PACKED_LOADS, MIN_PACKING_REUSE, reuse

# An operand that is only misaligned or spread out must be read far more often to repay a copy.
MIN_PANEL_REUSE = 48
# A copy between two parallel loops stops them being collapsed, so the outer needs this many tiles.
MIN_OUTER_TILES = 8
MAX_PACKED_ITEMS = 1 << 25  # a larger copy would be a surprising amount of scratch


def run(kernels: Kernels, settings: Settings) -> None:
    packed = {
        kernel: _packed(kernels, step, kernel, settings)
        for step, kernel in kernels.all()
        if kernel.rank > 1 and not kernel.role
    }
    kernels.replace_each(lambda kernel: [packed.get(kernel, kernel)])


def _packed(kernels: Kernels, step: Step, kernel: Kernel, settings: Settings) -> Kernel:
    """Insert the copies that the kernel wants, and give the kernel that reads them."""
    places = {
        each: _earliest_place(kernels, step, kernel, each)
        for each in kernel.loads
        if not each.operands
    }
    repeats = {each: times for each, (_, times) in places.items()}
    block = register_block(kernel, settings.target, repeats)
    copies: dict[tuple[Step, frozenset[int]], list[Expr]] = defaultdict(list)
    for each, (place, times) in places.items():
        if _wants_packing(kernel, each, block, times):
            copies[place, each.axes].append(each)
    rooms: dict[Expr, Access] = {}
    for (place, axes), loads in copies.items():
        order = kernel.memory_order(axes)
        order.sort(key=lambda axis: (axis == block.vector_axis, axis in kernel.reduced))
        with ir.InsertionPoint(place.op):
            copy, found = packed_copy(kernel, [_within_buffer(kernel, e) for e in loads], order)
        kernels.insert_before(place, copy)
        rooms.update(zip(loads, found, strict=True))
        settings.findings.kernels[kernel.report].packs_operands = True
    return reading_copies(kernel, rooms) if rooms else kernel


def _wants_packing(kernel: Kernel, operand: Expr, block: Block, repeats: int) -> bool:
    if block.vector_axis not in operand.axes or block.vector_axis is None:
        return False
    times, items = reuse(kernel, operand) * repeats, kernel.size(operand.axes)
    is_bounded = all(map(kernel.is_bounded, operand.axes))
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


def _earliest_place(
    kernels: Kernels, step: Step, kernel: Kernel, operand: Expr
) -> tuple[Step, int]:
    """What a copy of the operand can go before, and how many runs of the kernel it then serves."""
    base, at = operand.payload
    indices: list[Index] = [
        at.offset,
        *at.strides,
        *(kernel.extents[axis] for axis in operand.axes),
    ]
    needed = [base, *(value for index in indices for value in values_in(index))]
    best = place, times = step, 1
    while (around := place.op.parent).name == "scf.for":
        place = next(
            each for each in kernels.steps(around.block) if each.op == around and not each.kernel
        )
        if not _is_invariant(operand, needed, place):
            break
        times *= min(evident_trips(around), MIN_PANEL_REUSE)
        outer = around.parent
        is_between = PARALLEL.is_on(around) and PARALLEL.is_on(outer)
        if not is_between or evident_trips(outer) >= MIN_OUTER_TILES:
            best = place, times
    return best


def _is_invariant(operand: Expr, needed: list[ir.Value], whole: Step) -> bool:
    """A loop that may not run at all may also be guarding an access that is out of range."""
    base, loop, count = operand.payload.base, whole.op, trip_count(whole.op)
    may_be_empty = TILES.is_on(loop) and not _may_stray(operand)
    return (
        (may_be_empty or (count is not None and at_most(1, count)))
        and not any(is_inside(value, loop) for value in needed)
        and not any(each.is_write and may_alias(each.base, base) for each in whole.touches)
        and not (not TILES.is_on(loop) and whole.may_fail)
    )
