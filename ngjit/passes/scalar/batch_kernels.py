"""Make a loop an axis of the kernels inside it, if that is the axis along which memory runs.

    for j in range(n):                            generic (j, k) { s[j] += u[k] * b[k, j] }
        generic (k) { s += u[k] * b[k, j] }  =>   generic (j) { c[j] = c[j] - s[j] }
        c[j] = c[j] - s

This is loop distribution with scalar expansion. The loop's axis can then be the vectors'.
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from ngjit.ir.control import when
from ngjit.ir.index import index_of, index_val, usual_bound
from ngjit.ir.linear import Index, atom
from ngjit.ir.operations import body, children, definer, source_lines, walk
from ngjit.ir.strides import strides_in
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import allocate, buffer_size, read_view, room_for
from ngjit.passes.analysis.accesses import is_independent
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.bounds.atoms import is_known_at
from ngjit.passes.analysis.cost.trips import trip_count, usual_trips
from ngjit.passes.analysis.divergence import ACCESSES
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import LOAD, OUTER, POSITION, Access, Affine, Expr
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.reader import BodyReader, read_accesses, read_kernel
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.scalar.loops import innermost_first, is_arithmetic, outermost_loops
from ngjit.passes.settings import Settings
from ngjit.passes.vector.schedule.vector_axis import MAX_SHUFFLED_STRIDE

MIN_TRIPS = 8
MAX_EXPANDED_ITEMS = 1 << 20
_VIEWS = ("memref.reinterpret_cast", "memref.cast", "ng.fill")
_EFFECTS = ("linalg.generic", "memref.alloc", *ACCESSES)


class _NotAffineError(Exception):
    """Something varies with the loop in a way that no kernel can express."""


def run(module: ir.Module, settings: Settings) -> None:
    for loop in innermost_first(outermost_loops(module)):
        if not can_batch(loop):
            continue
        with ir.InsertionPoint(loop), loop.location:
            batch = _Batch(loop)
            try:
                kernels = batch.kernels()
            except _NotAffineError:
                erase(map(definer, batch.expanded.values()))
                continue
            with when(index_val(batch.count) > 0):
                for kernel in kernels:
                    write_kernel(kernel)
        erase([loop])


def can_batch(loop: ir.Operation) -> bool:
    ops = children(body(loop))[:-1]
    if loop.name != "scf.for" or not any(_walks_down_columns(op, loop) for op in ops):
        return False
    if not all(op.name in (*_EFFECTS, *_VIEWS) or is_arithmetic(op) for op in ops):
        return False
    count, sizes = trip_count(loop), [buffer_size(op.result) for op in walk(loop, "memref.alloc")]
    return (
        count is not None
        and usual_trips(loop) >= MIN_TRIPS
        and DYNAMIC not in sizes
        and sum(sizes) * usual_bound(room_for(count)) <= MAX_EXPANDED_ITEMS
        and is_independent(loop)
    )


def _walks_down_columns(op: ir.Operation, loop: ir.Operation) -> bool:
    """Is it a kernel with an operand whose items adjoin along the loop, and along no other axis?"""
    if op.name != "linalg.generic":
        return False
    counter, step = body(loop).arguments[0], index_of(loop.operands[2])
    return any(
        strides_in(at.offset).get(counter, 0) * step == 1
        and min(map(at.distance, at.axes), default=0) > MAX_SHUFFLED_STRIDE
        for _, at in read_accesses(op)[1]
    )


class _Batch:
    """The loop's steps as kernels whose first axis is the loop's."""

    def __init__(self, loop: ir.Operation) -> None:
        self.loop, self.counter, self.count = loop, body(loop).arguments[0], trip_count(loop) or 0
        start, _, step = map(index_of, list(loop.operands)[:3])
        self.along = Affine.axis(0, 1, step, start)
        self.scalars = BodyReader(1, {self.counter: expr.position(self.along)})
        self.room = room_for(self.count)
        self.expanded = {
            op.result: allocate(op.result.type.element_type, buffer_size(op.result) * self.room)
            for op in walk(loop, "memref.alloc")
        }
        self.stale: set[Expr] = set()  # scalar loads of items that may since have been written

    def kernels(self) -> list[Kernel]:
        found, loads = [], []
        for op in children(body(self.loop))[:-1]:
            if op.name == "memref.load":
                loads.append(expr.load(self._item(op)))
                self.scalars.known[op.result] = loads[-1]
            elif op.name == "memref.store":
                store = Store(self._item(op), self._scalar(op.operands[0], 1))
                if not store.access.at.axes:
                    raise _NotAffineError
                found.append(
                    Kernel((self.count,), (store,), lines=tuple(source_lines(op.location)))
                )
            elif op.name == "linalg.generic":
                found.append(self._batched(read_kernel(op)))
            elif is_arithmetic(op):
                self.scalars.read(op)
            for written in (
                found[-1].written if op.name in ("memref.store", "linalg.generic") else ()
            ):
                self.stale.update(x for x in loads if may_alias(x.payload.base, written.base))
        return found

    def _item(self, op: ir.Operation) -> Access:
        *_, buffer, index = op.operands
        return self._access(Access(read_view(buffer).base, Affine(index_of(index), ())))

    def _scalar(self, value: ir.Value, rank: int) -> Expr:
        found = self.scalars[value]
        if not self.stale.isdisjoint(expr.postorder([found])):
            raise _NotAffineError
        return expr.rewrite([found], expr.in_new_axes([Affine.axis(0, rank)], rank))[found]

    def _invariant(self, *indices: Index) -> None:
        if not all(is_known_at(each, self.loop) for each in indices):
            raise _NotAffineError

    def _affine(self, at: Affine) -> Affine:
        stride = strides_in(at.offset).get(self.counter, 0)
        offset = at.offset + (self.along.offset - atom(self.counter)) * stride
        self._invariant(offset, *at.strides)
        return Affine(offset, (stride * self.along.strides[0], *at.strides))

    def _access(self, access: Access) -> Access:
        base, at = access.base, self._affine(access.at)
        if base not in self.expanded:
            self._invariant(atom(base))
            return Access(base, at)
        rank = len(at.strides)
        return Access(self.expanded[base], Affine.axis(0, rank).plus(at, self.room))

    def _batched(self, kernel: Kernel) -> Kernel:
        def change(old: Expr) -> Expr:
            if old.name == LOAD and old.operands and old.payload.base in self.expanded:
                raise _NotAffineError
            if old.name == LOAD:
                return expr.load(self._access(old.payload), *old.operands)
            if old.name == POSITION:
                return expr.position(self._affine(old.payload))
            return self._scalar(old.payload, kernel.rank + 1) if old.name == OUTER else old

        self._invariant(*kernel.extents)
        new = kernel.rewritten(change, self._access)
        starts = (each for fold in new.folds for each in (*fold.initials, *fold.captures))
        is_uniform = not any(x.axes or x.name == LOAD for x in expr.postorder(starts))
        if not is_uniform or not all(0 in each.at.axes for each in new.written):
            raise _NotAffineError
        reduced = frozenset(axis + 1 for axis in kernel.reduced)
        return replace(new, extents=(self.count, *kernel.extents), reduced=reduced)
