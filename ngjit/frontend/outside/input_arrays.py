"""Real arrays as parameters, and the guards on how they overlap.

Each array is first traced with a buffer of its own. If one that is written turns out to overlap
another, tracing starts again with one buffer for both, so that the passes see the dependence.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ngjit.contract.signature import Apart, Disjoint, SameObject, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.layouts import general_layout
from ngjit.frontend.recording.graph import Graph
from ngjit.frontend.recording.history import Retrace, Span
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.storage import (
    array_guard,
    general_array,
    parameter_array,
    require_supported,
)

PASS_PLAIN_ARRAYS = (
    "Do what depends on that meaning outside the compiled function, or pass fallback=True."
)


@dataclass(eq=False)
class InputArray:
    real: np.ndarray[Any, Any]
    source: Source
    traced: TracedArray
    guard_position: int

    @property
    def address(self) -> int:
        return _address(self.real)


def _address(array: np.ndarray[Any, Any]) -> int:
    return int(array.__array_interface__["data"][0])


def _meet(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _overlapping_spans(arrays: list[InputArray], written: set[Buffer]) -> set[Span]:
    """Those of arrays in different buffers that meet, where either is written."""
    spans = [(byte_bounds(each.real), each.traced.buffer) for each in arrays]
    found: set[Span] = set()
    unended: list[tuple[Span, Buffer]] = []
    for span, buffer in sorted(spans, key=lambda each: each[0]):
        unended = [each for each in unended if _meet(each[0], span)]
        for earlier, other in unended:
            if other is not buffer and (buffer in written or other in written):
                found |= {earlier, span}
        unended.append((span, buffer))
    return found


def _overlaps_itself(array: np.ndarray[Any, Any]) -> bool:
    reach = array.itemsize
    for step, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and step < reach:
            return True
        reach += step * (extent - 1)
    return False


def possible_buffers(buffer: Buffer) -> list[Buffer]:
    """The buffer, and all that control flow may have chosen for it."""
    found = [buffer]
    for each in found:
        found += [other for other in dict.fromkeys(each.may_be) if other not in found]
    return found


class InputArrays:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.shared_spans = graph, graph.lessons.shared_spans
        self.members: dict[Buffer, list[InputArray]] = {}
        self.flags_matter = False
        self.identities_matter = False
        self._leaders: dict[Span, InputArray] = {}
        self._written: set[Buffer] = set()
        graph.write_watchers.append(self._written.add)

    def written(self) -> set[Buffer]:
        """The buffers of those that may have been written so far."""
        written = {each for buffer in self._written for each in possible_buffers(buffer)}
        return {buffer for buffer in self.members if buffer.is_written or buffer in written}

    def __iter__(self) -> Iterator[InputArray]:
        return itertools.chain.from_iterable(self.members.values())

    def add(self, array: np.ndarray[Any, Any], source: Source) -> TracedArray:
        if type(array) not in (np.ndarray, np.memmap):
            raise UnsupportedError(
                f"{type(array).__name__} is a subclass of ndarray with a meaning of its own, "
                "which compiled code would lose.",
                PASS_PLAIN_ARRAYS,
            )
        require_supported(array.dtype)
        guards, bounds = self.graph.guards, byte_bounds(array)
        position = len(guards)
        guards.append(array_guard(array, source, None))
        span = next((s for s in self.shared_spans if array.size and _meet(s, bounds)), None)
        if span is not None and not span[0] <= bounds[0] <= bounds[1] <= span[1]:
            self._share(bounds)
        if span in self._leaders:
            traced = self._beside(self._leaders[span], array, source)
        elif span is None and (layout := general_layout(array, source, self.graph.sizes)):
            shape, strides = (tuple(n if isinstance(n, int) else None for n in x) for x in layout)
            guard: Any = guards[position]
            guards[position] = dataclasses.replace(guard, shape=shape, strides=strides)
            traced = general_array(array, source, *layout)
        else:
            traced = parameter_array(array, source, span)
        member = InputArray(array, source, traced, position)
        self.members.setdefault(traced.buffer, []).append(member)
        if span is not None:
            self._leaders.setdefault(span, member)
        return traced

    def _beside(
        self, leader: InputArray, array: np.ndarray[Any, Any], source: Source
    ) -> TracedArray:
        distance = _address(array) - leader.address
        self.graph.guards.append(Apart(leader.source, source, distance))
        steps = [step if n > 1 else 0 for n, step in zip(array.shape, array.strides, strict=True)]
        layout = (array.dtype, array.shape, steps, leader.traced.offset + distance)
        return TracedArray(leader.traced.buffer, *layout, array.flags.writeable)

    def _share(self, *wanted: Span) -> None:
        """Start again, with one buffer for these addresses and the shared ones that they meet."""
        merged: list[Span] = []
        for low, high in sorted([*self.shared_spans, *wanted]):
            if merged and low < merged[-1][1]:
                low, high = merged[-1][0], max(high, merged.pop()[1])
            merged.append((low, high))
        self.shared_spans[:] = merged
        raise Retrace

    def add_guards(self, written: set[Buffer]) -> None:
        """Once the trace is complete: guard flags, overlap and identity, or ask for a retrace."""
        guards, arrays = self.graph.guards, list(self)
        for each in arrays:
            is_read_only = not each.real.flags.writeable  # and so are the views that are returned
            if self.flags_matter or is_read_only or each.traced.buffer in written:
                guard: Any = guards[each.guard_position]
                guards[each.guard_position] = dataclasses.replace(guard, writeable=not is_read_only)
        self._keep_apart([each for each in arrays if each.real.size], written)
        if self.identities_matter:
            self._keep_distinct(arrays)

    def _keep_apart(self, arrays: list[InputArray], written: set[Buffer]) -> None:
        targets = [each for each in arrays if each.traced.buffer in written]
        if any(each.real.flags.writeable and _overlaps_itself(each.real) for each in targets):
            raise UnsupportedError(
                "This function writes to an array whose items overlap each other.", "Pass a copy."
            )
        groups: dict[Buffer, tuple[Source, ...]] = {}
        for each in arrays:
            groups[each.traced.buffer] = (*groups.get(each.traced.buffer, ()), each.source)
        if not targets or len(groups) < 2:
            return
        if overlapping := _overlapping_spans(arrays, written):
            self._share(*overlapping)
        changed = tuple(group for buffer, group in groups.items() if buffer in written)
        read = tuple(group for buffer, group in groups.items() if buffer not in written)
        self.graph.guards.append(Disjoint(changed, read))

    def _keep_distinct(self, arrays: list[InputArray]) -> None:
        """Code that was not rewritten used `is`, which took any two inputs to be different."""
        for first, second in itertools.combinations(arrays, 2):
            if first.real is second.real:
                raise UnsupportedError(
                    "One array was passed twice to a function that uses `is` and has no source.",
                    "Define the function in a file.",
                )
            if (first.real.ndim, first.real.dtype) == (second.real.ndim, second.real.dtype):
                self.graph.guards.append(SameObject(first.source, second.source, False))
