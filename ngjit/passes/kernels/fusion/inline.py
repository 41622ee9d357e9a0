"""Compute a temporary where it is used, through any slice, broadcast, reshape or concatenation.

A temporary is inlined into all of its readers or into none, since only then is its store saved.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mlir import ir

from ngjit.ir.view import item_bytes
from ngjit.passes.analysis.aliasing import is_visible, origins
from ngjit.passes.analysis.dependence import Touch, may_overlap
from ngjit.passes.kernels.fusion.locate import at_address, locate, pieces, reshaped_like
from ngjit.passes.kernels.fusion.merge import MAX_BODY_COST
from ngjit.passes.kernels.model.cost import cost
from ngjit.passes.kernels.model.expr import LOAD, Access, Expr, in_new_axes, postorder, rewrite
from ngjit.passes.kernels.model.grouping import Use
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.steps import Step, kernel_touches, touch

# What storing an item and loading it again costs, in operations. The second is for a large array
# that is read at several shifts: its readers cannot share a tile with it, so it leaves the cache.
STORE_COST, UNCACHED_STORE_COST = 10, 32
# What one more kernel costs to compile and to call, in operations on single items.
KERNEL_COST = 2000
# What one more operation costs to compile. A value that is read at several places is copied.
NODE_COST = 100
# Cutting a reader at the seams of a pad or a concatenation pays only on a large array, and makes
# several kernels of one: nine for a stencil that wraps around in two axes.
MIN_CUT_BYTES, MAX_PIECES = 1 << 16, 9


class Source(NamedTuple):
    """A store to a temporary, and where in the block it happens."""

    place: int
    kernel: Kernel
    access: Access
    value: Expr | None  # None for the total of a fold


def inline_temporaries(steps: list[Step], local: set[ir.Value], cache_bytes: int) -> list[Step]:
    block = _Block(steps, cache_bytes)
    for place in range(len(steps)):
        for base in dict.fromkeys(each.base for each in steps[place].touches if each.is_write):
            if base in local and place == block.writers[base][-1]:
                block.try_inlining(base)
    return [step for place in block.places for step in place]


class _Block:
    """Each place holds one step, or the pieces that it has been cut into."""

    def __init__(self, steps: list[Step], cache_bytes: int) -> None:
        self.places, self.cache_bytes = [[step] for step in steps], cache_bytes
        self.writers: dict[ir.Value, list[int]] = defaultdict(list)
        self.readers: dict[ir.Value, set[int]] = defaultdict(set)
        self.host_calls = [place for place, step in enumerate(steps) if step.calls_host]
        for place, step in enumerate(steps):
            written = [origins(each.base) for each in step.touches if each.is_write]
            for origin in frozenset().union(*written):
                self.writers[origin].append(place)
            self._note_reads(place)

    def _note_reads(self, place: int) -> None:
        for step in self.places[place]:
            for each in step.touches:
                for origin in () if each.is_write else origins(each.base):
                    self.readers[origin].add(place)

    def try_inlining(self, base: ir.Value) -> None:
        places = sorted(self.readers[base])
        involved = [step for place in places + self.writers[base] for step in self.places[place]]
        if not places or not all(step.kernel and _names(step, base) for step in involved):
            return
        sources = [source for place in self.writers[base] for source in self._sources(place, base)]
        attempt = _Attempt(self, base, sources)
        new = {}
        for place in places:
            new[place] = [each for step in self.places[place] for each in attempt.on(step, place)]
            if attempt.has_failed or len(new[place]) > MAX_PIECES:
                return
        if attempt.is_worthwhile():
            for place, steps in new.items():
                self.places[place] = steps
                self._note_reads(place)
            for place in self.writers[base]:
                self.places[place] = _without_stores(self.places[place], base)

    def _sources(self, place: int, base: ir.Value) -> list[Source]:
        kernels = [step.kernel for step in self.places[place] if step.kernel]
        return [
            Source(place, kernel, access, dict(kernel.stores).get(access))
            for kernel in kernels
            for access in kernel.written
            if access.base == base
        ]

    def is_unchanged(self, read: Touch, first: int, end: int) -> bool:
        """Does nothing write it from place `first` up to, but not including, `end`?"""
        if is_visible(read.base) and any(first < place < end for place in self.host_calls):
            return False
        return not any(
            each.is_write and may_overlap(each, read)
            for origin in origins(read.base)
            for place in self.writers[origin]
            if first <= place < end
            for step in self.places[place]
            for each in step.touches
        )


def _names(step: Step, base: ir.Value) -> bool:
    """Does the step reach the buffer by its own name only?"""
    return all(each.base == base or base not in origins(each.base) for each in step.touches)


def _without_stores(steps: list[Step], base: ir.Value) -> list[Step]:
    kept = []
    for step in steps:
        assert step.kernel
        stores = tuple(store for store in step.kernel.stores if store.access.base != base)
        if stores or step.kernel.folds:
            kept.append(step.replaced(replace(step.kernel, stores=stores)))
    return kept


class _Attempt:
    """The inlining of one temporary, and what it would cost."""

    def __init__(self, block: _Block, base: ir.Value, sources: list[Source]) -> None:
        self.block, self.base, self.sources = block, base, sources
        self.items = sum(source.kernel.size() for source in sources)
        self.has_failed = any(source.value is None for source in sources)
        self.added_cost = 0
        self.is_shifted = False

    def on(self, step: Step, place: int) -> list[Step]:
        kernel = step.kernel
        assert kernel
        loads = self._loads(kernel)
        if not loads or self.has_failed:
            return [step]
        self.is_shifted |= len(loads) > 1
        whole = self._inlined(kernel, place)
        if whole is None and not any(each.operands for each in loads):
            reshaped = reshaped_like(kernel, loads[0].payload.at, self.sources[-1].access.at)
            whole = self._inlined(reshaped, place) if reshaped is not kernel else None
        parts = [whole] if whole else [self._inlined(each, place) for each in self._cut(kernel)]
        self.has_failed = not parts or None in parts or not _can_run_in_sequence(parts)
        return [step.replaced(part) for part in parts if part]

    def _loads(self, kernel: Kernel) -> list[Expr]:
        return [each for each in kernel.loads if each.payload.base == self.base]

    def _cut(self, kernel: Kernel) -> list[Kernel]:
        if len(self.sources) < 2 or self.items * item_bytes(self.base) < MIN_CUT_BYTES:
            return []
        regions = [(source.access.at, source.kernel.extents) for source in self.sources]
        ranges = pieces(kernel, [each.payload.at for each in self._loads(kernel)], regions)
        fits = 1 < len(ranges) <= MAX_PIECES
        return [kernel.restricted(each).squeezed() for each in ranges] if fits else []

    def _inlined(self, kernel: Kernel, place: int) -> Kernel | None:
        values, lines, added = {}, list(kernel.lines), 0
        indices = postorder(each for load in self._loads(kernel) for each in load.operands)
        if any(each.name == LOAD and each.payload.base == self.base for each in indices):
            return None  # it is indexed by itself
        for load in self._loads(kernel):
            source = self._last_source(kernel, load, place)
            value = source and _recomputed(source, kernel, load)
            if not source or not value:
                return None
            if not self._can_recompute(source, _reads(source, value, kernel, load), kernel, place):
                return None
            values[load] = value
            lines[:0] = source.kernel.lines
            added += (cost(postorder([value])) - 1) * _evaluations(kernel, load)
        new = kernel.rewritten(lambda old: values.get(old, old))
        if cost(new.nodes) > max(MAX_BODY_COST, cost(kernel.nodes)):
            return None
        before = len(kernel.nodes) + sum(len(source.kernel.nodes) for source in self.sources)
        self.added_cost += added + max(len(new.nodes) - before, 0) * NODE_COST
        return replace(new, lines=tuple(dict.fromkeys(lines)))

    def _last_source(self, kernel: Kernel, load: Expr, place: int) -> Source | None:
        read = Touch(self.base, False) if load.operands else touch(kernel, load.payload, False)
        earlier = [
            source
            for source in self.sources
            if source.place < place and may_overlap(touch(source.kernel, source.access, True), read)
        ]
        return earlier[-1] if earlier else None

    def _can_recompute(self, source: Source, reads: list[Use], kernel: Kernel, place: int) -> bool:
        """Do the reads still find what they did, and does the kernel write none of that early?"""
        siblings = self.block.places[place] if len(self.block.places[place]) > 1 else []
        others = [each for step in siblings for each in step.touches if each.is_write]
        stores = {store.access for store in kernel.stores}
        for read, access, _ in reads:
            unless_same_item = [
                each for each in kernel.written if each != access or each not in stores
            ]
            writes = others + [touch(kernel, each, True) for each in unless_same_item]
            if (
                read.base == self.base
                or not self.block.is_unchanged(read, source.place, place)
                or any(may_overlap(each, read) for each in writes)
            ):
                return False
        return True

    def is_worthwhile(self) -> bool:
        is_large = self.items * item_bytes(self.base) > self.block.cache_bytes // 2
        store_cost = UNCACHED_STORE_COST if is_large and self.is_shifted else STORE_COST
        saved = store_cost * self.items
        for source in self.sources:
            others = [store for store in source.kernel.stores if store.access != source.access]
            rest = replace(source.kernel, stores=tuple(others))
            saved += (cost(source.kernel.nodes) - cost(rest.nodes)) * rest.size()
            saved += 0 if rest.written else KERNEL_COST
        return self.added_cost <= saved


def _recomputed(source: Source, kernel: Kernel, load: Expr) -> Expr | None:
    """The stored value, in the loops of the kernel that loads it."""
    assert source.value
    alone = Kernel(source.kernel.extents, (Store(source.access, source.value),)).coalesced()
    (access, value) = alone.stores[0]
    if load.operands:
        return at_address(alone, load, kernel.rank)
    axes = locate(load.payload.at, kernel.extents, access.at, alone.extents)
    return None if axes is None else rewrite([value], in_new_axes(axes, kernel.rank))[value]


def _reads(source: Source, value: Expr, kernel: Kernel, load: Expr) -> list[Use]:
    """What `value`, recomputed for the load, reads on the source's behalf."""
    assert source.value
    return [
        Use(Touch(each.payload.base, False), None, kernel)
        if each.operands or load.operands
        else Use(touch(kernel, each.payload, False), each.payload, kernel)
        for each in postorder([source.value if load.operands else value])
        if each.name == LOAD
    ]


def _evaluations(kernel: Kernel, load: Expr) -> int:
    """How often the load runs, once it is hoisted from the inner loops that do not move it."""
    order = kernel.memory_order(range(kernel.rank))
    while order and order[-1] not in load.axes and load not in kernel.shared_loads:
        order.pop()
    return kernel.size(order)


def _can_run_in_sequence(parts: Sequence[Kernel | None]) -> bool:
    """Does no piece write what a later piece, with its inlined loads, reads?"""
    touches = [[each for _, each in kernel_touches(part)] for part in parts if part]
    return not any(
        write.is_write and not read.is_write and may_overlap(write, read)
        for at, earlier in enumerate(touches)
        for later in touches[at + 1 :]
        for write in earlier
        for read in later
    )
