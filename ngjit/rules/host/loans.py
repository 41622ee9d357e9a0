"""Arrays that come out of an object and share its memory, as those of `Series.to_numpy` do.

The program has a copy, which it makes again whenever a host call has changed such an object.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from mlir import ir

from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.values.array import Buffer
from ngjit.ir.operations import ancestors, body
from ngjit.rules.host.cells import fill_cell
from ngjit.rules.host.words import Words, read_word


class _Loan(NamedTuple):
    buffer: weakref.ref[Buffer]
    copy_again: Callable[[Buffer], None] | None  # None if it was taken in a loop or a branch


class _Loans(list[_Loan]):
    assumes_no_change = False


def note_loan(buffer: Buffer, copy_again: Callable[[Buffer], None]) -> None:
    loan = _Loan(weakref.ref(buffer), copy_again if is_outermost() else None)
    current_graph().own(_Loans).append(loan)


def note_iteration(items: Buffer) -> None:
    """A loop goes through this copy of an object's items, and would miss a change to them."""
    current_graph().own(_Loans).append(_Loan(weakref.ref(items), None))


def keep_loans() -> bool:
    """Promise that no loan is copied again, if this trace can."""
    graph = current_graph()
    if not graph.lessons.changes_tables:
        graph.own(_Loans).assumes_no_change = True
    return not graph.lessons.changes_tables


def renew_loans(changer: str) -> None:
    graph = current_graph()
    graph.lessons.changes_tables = True
    if graph.own(_Loans).assumes_no_change:
        raise Retrace
    for loan in graph.own(_Loans):
        if (buffer := loan.buffer()) is None:
            continue
        if loan.copy_again is None:
            raise UnsupportedError(
                f"{changer} changes an object after a loop or a branch took an array out of one.",
                "Take a copy of that array, or take it before the loop or the branch.",
            )
        loan.copy_again(buffer)


@contextmanager
def before_loops() -> Iterator[None]:
    """For a read that is the same in each iteration. `s.values[i]` would copy all items in each."""
    graph = current_graph()
    around = list(ancestors(ir.InsertionPoint.current.block.owner.operation))
    is_in_loop = graph.main in around and any(op.name in ("scf.for", "scf.while") for op in around)
    if not is_in_loop or graph.lessons.changes_tables:
        yield
        return
    graph.own(_Loans).assumes_no_change = True
    with ir.InsertionPoint(around[around.index(graph.main) - 1]), graph.unfailing():
        yield


class _Views(list[tuple[weakref.ref[Any], Buffer]]):
    """The stand-ins of objects that host calls have made, with their cells."""


def note_view(stand_in: Any, cell: Buffer) -> None:
    current_graph().own(_Views).append((weakref.ref(stand_in), cell))


def release_views() -> None:
    """Drop those that Python would have dropped: pandas writes in place only if no view is left."""
    views = current_graph().own(_Views)
    cells = [cell for stand_in, cell in views if stand_in() is None]
    if not cells or not is_outermost():
        return
    views[:] = [each for each in views if each[1] not in cells]

    def release(at: int) -> None:
        for slot in range(count):
            fill_cell(read_word(at, slot), None)

    count = len(cells)
    Words(cells).emit(HostCall("releasing views", release, may_raise=False, is_repeatable=True))


def is_outermost() -> bool:
    return bool(ir.InsertionPoint.current.block == body(current_graph().main))
