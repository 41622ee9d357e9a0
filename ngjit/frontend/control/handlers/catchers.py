"""Which `try` or `with` takes a run-time exception, of those around the code being traced."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn

from ngjit.contract.abi import FAILURE_WORDS
from ngjit.errors import Reason
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS
from ngjit.frontend.control.sites import Site
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.raising import is_catchable


class Use(IntEnum):
    """What a clause does with its exception."""

    NONE = 0
    SHOWN = 1  # it is printed, put into a message or raised again
    INSPECTED = 2


class Clause(NamedTuple):
    kinds: Callable[[], Any]
    handler: Callable[[Any], None]
    use: Use


class Raised(NamedTuple):
    """One way to reach a clause. With neither a failure nor an error, a host call has raised."""

    clause: Clause
    failure: int | None = None
    error: BaseException | None = None


class HandlerSite(Site):
    """What reaches a handler is not known while tracing, so it cannot be run then instead."""

    def give_up(self, reason: str, is_of_types: bool = False) -> NoReturn:
        opening = f"The statement on line {self.line} has to handle an exception at run time."
        raise Reason(reason).within(opening + " {}").error(self.where)

    @property
    def has_variants(self) -> bool:
        return True

    def location(self) -> Any:
        return Site(self.file, self.line, -1).location()

    @property
    def is_compiled(self) -> bool:
        return self in current_graph().lessons.catching


class Catcher:
    """One that is not compiled yet. Without clauses it is a cleanup, which lets all pass."""

    def __init__(self, site: HandlerSite, clauses: Sequence[Clause] = ()) -> None:
        self.site, self.clauses = site, clauses
        self.outer: Catcher | None = current_graph().catcher
        self.hazard: str | None = None  # an exception that may pass through
        self._needed: set[HandlerSite] = set()  # the statements that are still to be compiled

    @contextmanager
    def active(self) -> Iterator[None]:
        """What it learns waits for the body's end: another lesson may yet remove the exception."""
        try:
            with current_graph().catching(self):
                yield
        except TRACERS_EXCEPTIONS:
            raise
        except USERS_EXCEPTIONS:
            if self._needed:
                self.compile()
            raise
        if self._needed:
            self.compile()

    def leave(self, raised: Raised) -> None:
        """If it is compiled, emit what makes the next check go to the clause when it fails."""

    def compile(self) -> NoReturn:
        current_graph().lessons.catching |= {self.site, *self._needed}
        raise Retrace

    def _will_take(self, cleanups: Sequence[Catcher]) -> None:
        self._needed |= {each.site for each in (self, *cleanups) if not each.site.is_compiled}

    def _ways_out(self, name: str) -> Iterator[tuple[Catcher, Clause, list[Catcher]]]:
        """Each clause from the innermost on, with the cleanups that come before it."""
        catcher: Catcher | None = self
        cleanups: list[Catcher] = []
        while catcher is not None:
            for clause in catcher.clauses:
                yield catcher, clause, cleanups
            catcher.hazard = catcher.hazard or name
            cleanups += [] if catcher.clauses else [catcher]
            catcher = catcher.outer

    def _offer(self, example: BaseException, **raised: Any) -> bool:
        for catcher, clause, cleanups in self._ways_out(type(example).__name__):
            if is_catchable(example) and isinstance(example, clause.kinds()):
                catcher._will_take(cleanups)
                catcher.leave(Raised(clause, **raised))
                return True
        return False

    def offer_failure(self, number: int) -> None:
        """Called just before the operation that may fail."""
        self._offer(example_of(number), failure=number)

    def offer_error(self, error: BaseException) -> bool:
        """Does a clause take it? The next check must then fail."""
        return self._offer(error, error=error)

    def offer_host_call(self) -> list[tuple[Any, bool, Callable[[], None]]]:
        """For each clause in reach: its classes, whether it uses the exception, and its exit."""
        found: list[tuple[Any, bool, Callable[[], None]]] = []
        for catcher, clause, cleanups in self._ways_out("an exception"):
            catcher._will_take(cleanups)
            kinds, leave = clause.kinds(), functools.partial(catcher.leave, Raised(clause))
            found.append((kinds, bool(clause.use), leave))
            if issubclass(BaseException, kinds):
                break
        return found


def example_of(failure: int) -> BaseException:
    """The class of a failure's exception does not depend on its words: see `check_apart`."""
    return current_graph().failures[failure - 1]([0] * FAILURE_WORDS)
