"""The hooks for `except` and `finally`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NoReturn

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.hooks import pass_our_exceptions
from ngjit.frontend.control.branches import Side
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS, RaisedByHost
from ngjit.frontend.control.handlers.catchers import Catcher, Clause, HandlerSite, Use
from ngjit.frontend.control.handlers.regions import Statement, compile_statement
from ngjit.frontend.control.sites import Position, Site
from ngjit.frontend.control.state import Body
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.trees import leaves

# From the source: the variables that are dead after the statement, and after its body.
Facts = tuple[Collection[str], Collection[str]]


def site_of(position: Position, body: Callable[..., Any]) -> HandlerSite:
    return HandlerSite(*Site.of(position, body))


def try_except(
    position: Position, body: Side, orelse: Side, facts: Facts, *parts: tuple[Any, Any, int]
) -> None:
    clauses = [Clause(kinds, handler, Use(use)) for kinds, handler, use in parts]
    code = Body([body, orelse, *(each.handler for each in clauses)], facts[0])
    run_statement(Statement(site_of(position, body), body, clauses, orelse, code, facts[1]))


def run_statement(statement: Statement) -> None:
    site, body, clauses, orelse, *_ = statement
    if is_tracing() and site.is_compiled:
        compile_statement(statement)
        return
    catcher = Catcher(site, clauses) if is_tracing() else None
    try:
        with catcher.active() if catcher else contextlib.nullcontext():
            body()
    except BaseException as error:
        if catcher and isinstance(error, TRACERS_EXCEPTIONS):
            raise
        if catcher and isinstance(error, RaisedByHost):  # its class is not known yet
            catcher.compile()
        clause = next((each for each in clauses if isinstance(error, each.kinds())), None)
        if clause is None:
            raise
        pass_our_exceptions()
        clause.handler(error)
    else:
        orelse()


def try_finally(position: Position, body: Side, cleanup: Side, facts: Facts) -> None:
    site = site_of(position, body)
    if not is_tracing():
        try:
            body()
        finally:
            cleanup()
    elif site.is_compiled:
        clauses, code = [catch_all(raise_again)], Body([body, cleanup], facts[0])
        compile_statement(Statement(site, body, clauses, cleanup, code, facts[1], cleanup))
    else:
        _watch_finally(Catcher(site), body, cleanup)


def catch_all(handler: Callable[[Any], None], use: Use = Use.SHOWN) -> Clause:
    return Clause(lambda: BaseException, handler, use)


def raise_again(error: BaseException) -> NoReturn:
    raise error


def _watch_finally(catcher: Catcher, body: Side, cleanup: Side) -> None:
    """An exception that ends the program may skip a block whose work nobody would see."""
    try:
        with catcher.active():
            body()
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS:
        if catcher.hazard:
            catcher.compile()
        cleanup()
        raise
    graph, written = current_graph(), list[Any]()
    graph.write_watchers.append(written.append)
    counts, before = _effect_counts(), _pending_values()
    try:
        cleanup()
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS:
        if catcher.hazard:
            catcher.compile()
        raise
    is_same = list(map(id, before)) == list(map(id, _pending_values()))
    acts = counts != _effect_counts()
    if catcher.hazard and (written or acts or not is_same):
        catcher.compile()


def _effect_counts() -> list[int]:
    graph = current_graph()
    return [len(each) for each in (graph.host_calls, graph.holds, graph.failures)]


def _pending_values() -> list[Any]:
    return leaves([each for _, _, each in changes(current_inputs())])


class _Refusing(Catcher):
    def compile(self) -> NoReturn:
        raise UnsupportedError(
            "The code in this `try` may raise at run time. A handler for that cannot be compiled "
            "with `except*`, in a generator that Python must step, or beside a jump out of a "
            "`finally`.",
            "Move the `try` into a plain function, with a plain `except`.",
            self.site.where,
        )


@contextlib.contextmanager
def uncompiled(position: Position, kinds: Sequence[Callable[[], Any]]) -> Iterator[None]:
    """Around the body of a `try` that only Python can run."""
    if not is_tracing():
        yield
        return
    clauses = [Clause(each, raise_again, Use.NONE) for each in kinds]
    with _Refusing(site_of(position, kinds[0]), clauses).active():
        yield
