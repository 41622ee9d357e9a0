"""Where each Python container of a trace was made, so that the next attempt can make it otherwise.

A list is Python's own for as long as tracing can do all that is asked of it. When it cannot, the
list is *promoted*: the trace starts again, and makes a run-time container in the same place.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import field
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ngjit.contract.signature import Source
from ngjit.errors import is_algorithm_file, is_library_file
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.immutable import immutable

# So few items are better kept as variables: their shapes stay constants, and their kernels fuse.
MAX_UNROLLED_ITEMS = 16


Position = tuple[int | None, ...]


class _Positions(dict[int, tuple[CodeType, list[Position]]]):
    """Where in the source each instruction is, by the identity of the code."""

    def of(self, frame: FrameType) -> Position:
        code = frame.f_code
        if id(code) not in self:
            self[id(code)] = code, list(code.co_positions())
        return self[id(code)][1][frame.f_lasti // 2]


class Creation(NamedTuple):
    """An expression that makes a container, and the places of the calls that lead to it."""

    what: Hashable
    callers: tuple[tuple[str, Position], ...]

    @classmethod
    def here(cls, what: Hashable) -> Creation:
        frame: FrameType | None = sys._getframe(1)
        callers, positions = [], current_graph().own(_Positions)
        while frame is not None:
            file = frame.f_code.co_filename
            if not is_library_file(file) or is_algorithm_file(file):
                callers.append((file, positions.of(frame)))
            frame = frame.f_back
        return cls(what, tuple(callers))


@immutable()
class Outside:
    """In place of a creation: an outside container, or only what is appended to it."""

    source: Source
    real: Any = field(compare=False)
    is_whole: bool = True


def note_creation(container: Any, creations: Iterable[Hashable]) -> None:
    """There are several for a container that control flow chose."""
    current_graph().creations[id(container)] = container, frozenset(creations)


def creations_of(container: Any) -> frozenset[Hashable]:
    return current_graph().creations.get(id(container), (None, frozenset()))[1]


class _Instances(dict[int, tuple[Any, Creation]]):
    """Objects of the user's classes. They are promoted only where nothing else would do."""


def note_instance(instance: Any, creation: Creation) -> None:
    current_graph().own(_Instances)[id(instance)] = instance, creation


def promote_instance(instance: Any) -> None:
    if found := current_graph().own(_Instances).get(id(instance)):
        promote_at([found[1]])


def note_carried(value: Any) -> None:
    """It leaves the loop, the branch or the recursive call that made it."""
    if id(value) in current_graph().own(_Instances):
        current_graph().lessons.carries_instances = True
        if current_graph().lessons.holds_instances:
            promote_instance(value)


def is_promoted(creation: Hashable) -> bool:
    return creation in current_graph().lessons.promoted


def may_promote() -> bool:
    return not current_graph().lessons.avoids_containers


def promote_at(creations: Iterable[Hashable], is_resized: bool = False) -> None:
    """Trace again with run-time containers in these places. It returns only if it cannot."""
    lessons = current_graph().lessons
    if new := [each for each in creations if may_promote() and not is_promoted(each)]:
        lessons.promoted |= dict.fromkeys(new, is_resized)
        lessons.unrolled.clear()  # some may have been for the sake of these
        raise Retrace


def promote(*containers: Any, is_resized: bool = False) -> None:
    promote_at((each for one in containers for each in creations_of(one)), is_resized)


@contextmanager
def promoting(*containers: Any) -> Iterator[None]:
    """Promote them if Python, to work on them, needs a value that only the running program has."""
    try:
        yield
    except NeedsConstant as need:
        if need.is_out_of_reach:
            promote(*containers)
        raise
