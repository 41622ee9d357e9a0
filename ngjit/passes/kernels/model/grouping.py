"""Gathering kernels into groups, each of which then runs where its last member stood.

A group stays open while the steps that follow it are independent of it, so its members only
ever move down the block, and never past something that must come after them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from mlir import ir

from ngjit.passes.analysis.aliasing import is_visible, origins
from ngjit.passes.analysis.dependence import Touch, may_overlap
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step, kernel_touches

# Each step is compared with every open group, so a limit keeps the time linear.
MAX_OPEN_GROUPS = 12


class Use(NamedTuple):
    touch: Touch
    access: Access | None  # None at computed addresses, or outside a kernel
    kernel: Kernel | None


def uses_of(kernel: Kernel) -> list[Use]:
    return [Use(touch, access, kernel) for access, touch in kernel_touches(kernel)]


class Group:
    """Kernels, and an index of what they touch."""

    def __init__(self, step: Step) -> None:
        assert step.kernel
        self.members = [step]
        self._uses: dict[tuple[ir.Value, bool], dict[Use, None]]
        self._uses = defaultdict(dict)
        self.writes_visible = self.touches_visible = False
        self.record(uses_of(step.kernel))

    @property
    def uses(self) -> list[Use]:
        return [use for each in self._uses.values() for use in each]

    def record(self, uses: Iterable[Use]) -> None:
        for use in uses:
            base, is_write = use.touch.base, use.touch.is_write
            for origin in origins(base):
                self._uses[origin, is_write][use] = None
            self.touches_visible |= is_visible(base)
            self.writes_visible |= is_write and is_visible(base)

    def overlapping(self, touch: Touch, is_write: bool) -> Iterator[Use]:
        """The group's writes, or its reads, that may meet `touch`."""
        for origin in origins(touch.base):
            known = self._uses.get((origin, is_write), {})
            yield from (use for use in known if may_overlap(use.touch, touch))

    def conflicting(self, touch: Touch) -> Iterator[Use]:
        yield from self.overlapping(touch, True)
        if touch.is_write:
            yield from self.overlapping(touch, False)

    def must_precede(self, step: Step) -> bool:
        return (
            (self.writes_visible and step.may_stop)
            or (self.touches_visible and step.calls_host)
            or any(any(self.conflicting(touch)) for touch in step.touches)
        )

    def reads_the_same(self, step: Step) -> bool:
        return any(any(self.overlapping(touch, False)) for touch in step.touches)


AnyGroup = TypeVar("AnyGroup", bound=Group)


def gather(
    steps: list[Step],
    start: Callable[[Step], AnyGroup],
    absorb: Callable[[AnyGroup, AnyGroup], bool],
    joins_siblings: bool,
) -> dict[Step, AnyGroup]:
    """Each group under its last member. `absorb(earlier, later)` may add one group to another.

    Siblings are kernels that read the same array, and neither needs the other.
    """
    closed: list[AnyGroup] = []
    open_groups: list[AnyGroup] = []
    for step in steps:
        needed = [group for group in open_groups if group.must_precede(step)]
        open_groups = [group for group in open_groups if group not in needed]
        if not step.kernel:
            closed += needed
            continue
        current = start(step)
        # The largest comes last, so that it is the others that get rewritten.
        for group in sorted(needed, key=lambda group: len(group.members)):
            if absorb(group, current):
                current = group
            else:
                closed.append(group)
        for group in open_groups[::-1] if joins_siblings else ():
            if group.reads_the_same(step) and absorb(group, current):
                open_groups.remove(group)
                current = group
        open_groups.append(current)
        if len(open_groups) > MAX_OPEN_GROUPS:
            closed.append(open_groups.pop(0))
    return {group.members[-1]: group for group in closed + open_groups}
