"""Bands: kernels that can run one after another on each tile of some shared parallel axes."""

from __future__ import annotations

from typing import NamedTuple

from ngjit.ir.linear import Index
from ngjit.passes.analysis.dependence import Touch, greatest_distance, spans_of
from ngjit.passes.kernels.model.grouping import Group, Use, uses_of
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step

# Each member is compared with every other, and a long band's tiles no longer fit the cache.
MAX_MEMBERS = 24

SharedAxis = dict[Kernel, int]
"""Which axis of each member it is."""


class Layout(NamedTuple):
    kernels: list[Kernel]
    axes: list[SharedAxis]  # outermost first

    def extent(self, axis: SharedAxis) -> Index:
        return self.kernels[0].extents[axis[self.kernels[0]]]

    def size(self, axis: SharedAxis) -> int:
        return self.kernels[0].sizes[axis[self.kernels[0]]]


class Band(Group):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        kernel = step.kernel
        assert kernel
        self.layout = Layout(
            [kernel], [{kernel: at} for at in kernel.memory_order(kernel.parallel)]
        )

    def joined(self, later: Band) -> Layout | None:
        """Both bands on the axes that they can share, if there are any."""
        if len(self.members) + len(later.members) > MAX_MEMBERS:
            return None
        ordered = [(old, new) for new in later.uses for old in self.conflicting(new.touch)]
        related = ordered or [
            (old, new) for new in later.uses for old in self.overlapping(new.touch, False)
        ]
        axes: list[SharedAxis] = []
        free = list(later.layout.axes)
        for mine in self.layout.axes:
            for theirs in free:
                both, steps = mine | theirs, self.layout.extent(mine)
                if (
                    self.layout.extent(mine) == later.layout.extent(theirs)
                    and any(_stride(old, both) == _stride(new, both) != 0 for old, new in related)
                    and all(stay_in_their_tiles(old, new, both, steps) for old, new in ordered)
                ):
                    axes.append(both)
                    free.remove(theirs)
                    break
        return Layout(self.layout.kernels + later.layout.kernels, axes) if axes else None

    def adopt(self, later: Band, layout: Layout) -> None:
        self.layout = layout
        self.members += later.members
        for kernel in later.layout.kernels:
            self.record(uses_of(kernel))


def _stride(use: Use, axis: SharedAxis) -> Index:
    return use.access.at.strides[axis[use.kernel]] if use.access and use.kernel else 0


def stay_in_their_tiles(first: Use, second: Use, axis: SharedAxis, steps: Index) -> bool:
    """Do the two meet only where they are at the same position along the axis?"""
    stride = _stride(first, axis)
    if not stride or stride != _stride(second, axis):
        return False
    touches = _one_step(first, axis), _one_step(second, axis)
    return greatest_distance(*touches, stride, (0, steps - 1), (0, steps - 1), 0) == 0


def _one_step(use: Use, axis: SharedAxis) -> Touch:
    assert use.access and use.kernel
    strides = [0 if at == axis[use.kernel] else s for at, s in enumerate(use.access.at.strides)]
    return use.touch._replace(spans=spans_of(strides, use.kernel.extents))
