"""Arrays that come out of an object and share its memory, as those of `Series.to_numpy` do.

The program has a copy, which it makes again whenever a host call has changed such an object.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer
from ngjit.ir.operations import body
from ngjit.rules.host.cells import fill_cell
from ngjit.rules.host.words import Words, read_word


class _Loans(list[Callable[[], None] | None]):
    """For each, what emits the copy; None if it was taken inside a loop or a branch."""


def note_loan(copy_again: Callable[[], None]) -> None:
    current_graph().own(_Loans).append(copy_again if _is_outermost() else None)


def renew_loans(changer: str) -> None:
    for copy_again in current_graph().own(_Loans):
        if copy_again is None:
            raise UnsupportedError(
                f"{changer} changes an object after a loop or a branch took an array out of one.",
                "Take a copy of that array, or take it before the loop or the branch.",
            )
        copy_again()


class _Views(list[tuple[weakref.ref[Any], Buffer]]):
    """The stand-ins of objects that host calls have made, with their cells."""


def note_view(stand_in: Any, cell: Buffer) -> None:
    current_graph().own(_Views).append((weakref.ref(stand_in), cell))


def release_views() -> None:
    """Drop those that Python would have dropped: pandas writes in place only if no view is left."""
    views = current_graph().own(_Views)
    cells = [cell for stand_in, cell in views if stand_in() is None]
    if not cells or not _is_outermost():
        return
    views[:] = [each for each in views if each[1] not in cells]

    def release(at: int) -> None:
        for slot in range(count):
            fill_cell(read_word(at, slot), None)

    count = len(cells)
    Words(cells).emit(HostCall("releasing views", release, may_raise=False, is_repeatable=True))


def _is_outermost() -> bool:
    return bool(ir.InsertionPoint.current.block == body(current_graph().main))
