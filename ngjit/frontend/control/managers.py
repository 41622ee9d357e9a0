"""`with`: the user's own managers are followed, and all others are entered at every run."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import itertools
import sys
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError, user_line
from ngjit.frontend.calls import foreign
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.calls.libraries import is_foreign
from ngjit.frontend.control.branches import Side, run_branch, truth
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS
from ngjit.frontend.control.handlers.catchers import Catcher, Clause, HandlerSite, Use
from ngjit.frontend.control.handlers.regions import Statement
from ngjit.frontend.control.handlers.statements import (
    catch_all,
    raise_again,
    run_statement,
    site_of,
)
from ngjit.frontend.control.sites import Position
from ngjit.frontend.control.state import Body
from ngjit.frontend.control.variables import new_variable
from ngjit.frontend.outside.contents import contents_of, is_same_list
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import global_place, has_changed
from ngjit.frontend.outside.provenance import is_user_class
from ngjit.frontend.outside.proxies import real_of, unexposed
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import ENTER, FUNCTIONS
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.quiet import warnings_ignored
from ngjit.trees import leaves

Exit = tuple[Callable[..., Any], bool]
"""What emits a manager's exit, and whether that may suppress an exception."""

_LOCK_MODULES = ("_thread", "threading", "multiprocessing.synchronize")
_WRAPPERS = (contextlib._GeneratorContextManager, contextlib.ExitStack, contextlib.closing)
_MOVE_IT_OUT = "Move the `with` out of the compiled function."


def with_statement(
    position: Position, manager: Any, body: Callable[[Any], None], dead: Collection[str]
) -> None:
    """A `with` may be a `try` by another name."""
    if not is_tracing():
        with manager as entered:
            body(entered)
        return
    manager, real = unexposed(manager), real_of(manager)
    site, code, exits = site_of(position, body), Body([body], dead), list[Exit]()
    if type(real) is contextlib.suppress:
        ignore = Clause(lambda: real._exceptions, lambda error: None, Use.NONE)  # type: ignore[attr-defined]
        run_statement(Statement(site, lambda: body(None), [ignore], lambda: None, code, dead))
    elif site.is_compiled and _is_made_here(manager):
        _compile_followed(site, manager, body, code)
    else:
        with managed(manager, site, exits) as entered:
            if exits:
                _leave_on_errors(site, functools.partial(body, entered), code, *exits)
            else:
                body(entered)


def managed(manager: Any, site: HandlerSite | None = None, exits: list[Exit] | None = None) -> Any:
    """Adds to `exits` how the manager is left, if host calls enter and leave it."""
    if not is_tracing():
        return manager
    manager, real, exits = unexposed(manager), real_of(manager), [] if exits is None else exits
    if is_foreign(manager) or isinstance(manager, RunTimeObject):
        if not (hasattr(real.__class__, "__enter__") and hasattr(real.__class__, "__exit__")):
            name = real.__class__.__name__
            raise TypeError(f"{name!r} object does not support the context manager protocol")
        is_lock = is_foreign(manager) and type(real).__module__ in _LOCK_MODULES
        return _locked(manager, user_line(), exits) if is_lock else _at_run_time(manager, exits)
    if isinstance(real, _WRAPPERS) or is_user_class(type(real)):
        return _followed(manager, site or HandlerSite(*(user_line() or ("", 0)), -1))
    return manager


def _is_made_here(manager: Any) -> bool:
    """Is it an instance of the user's class, whose `__exit__` can be traced on several paths?"""
    is_outside = is_foreign(manager) or current_inputs().origin(manager)
    return is_user_class(type(real_of(manager))) and not is_outside


def _may_suppress(class_: type) -> bool:
    """Is its `__exit__` written in Python, and does it return anything but None or False?"""
    code = getattr(getattr(class_, "__exit__", None), "__code__", None)
    steps = list(dis.get_instructions(code)) if code and is_user_class(class_) else []
    returned = [
        step if step.opname == "RETURN_CONST" else before
        for before, step in itertools.pairwise(steps)
        if step.opname.startswith("RETURN_")
    ]
    return any(not each.opname.endswith("_CONST") or each.argval for each in returned)


def _leave_on_errors(site: HandlerSite, body: Side, code: Body, exit_: Exit) -> None:
    """An exception that ends the program leaves the manager anyway, when the call ends."""
    leave, may_suppress = exit_

    def handler(error: BaseException) -> None:
        _raise_unless(leave(error, may_suppress), error, site, code)

    statement = Statement(site, body, [catch_all(handler)], lambda: None, code, code.dead)
    if site.is_compiled or may_suppress:
        run_statement(statement)
    else:
        with Catcher(site).active():
            body()


def _raise_unless(is_suppressed: Any, error: BaseException, site: HandlerSite, code: Body) -> None:
    run_branch(site, truth(is_suppressed), (lambda: None, lambda: raise_again(error)), code)


def _compile_followed(
    site: HandlerSite, manager: Any, body: Callable[[Any], None], code: Body
) -> None:
    class_ = type(real_of(manager))
    entered, leave = call(class_.__enter__, manager), class_.__exit__
    code = code._replace(extra=[new_variable("manager", manager)])

    def handler(error: BaseException) -> None:
        _raise_unless(call(leave, manager, type(error), error, None), error, site, code)

    def ended() -> None:
        call(leave, manager, None, None, None)

    clause = catch_all(handler, Use.INSPECTED if _reads_arguments(leave) else Use.SHOWN)
    run_statement(Statement(site, lambda: body(entered), [clause], ended, code, code.dead))


def _reads_arguments(method: Any) -> bool:
    """Other than `self`."""
    code = method.__code__
    names = set(code.co_varnames[1 : code.co_argcount + bool(code.co_flags & inspect.CO_VARARGS)])
    used = leaves([step.argval for step in dis.get_instructions(code) if "LOAD" in step.opname])
    return any(type(each) is str and each in names for each in used)


@contextlib.contextmanager
def _at_run_time(manager: Any, exits: list[Exit]) -> Iterator[Any]:
    if is_foreign(manager):
        foreign.note_change(manager)
        _keep_away_from(
            current_graph().lessons.unfollowed_managers.get(id(real_of(manager)), set())
        )
    entered, leave = FUNCTIONS[ENTER](manager)
    exits.append((leave, _may_suppress(real_of(manager).__class__)))
    try:
        with _while_tracing(real_of(manager).__class__):
            yield entered
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS as error:
        leave(error)
        raise
    leave(None)


@contextlib.contextmanager
def _while_tracing(class_: type) -> Iterator[None]:
    """What the manager means for the part of its body that runs now, or that guards read."""
    if issubclass(class_, warnings.catch_warnings):  # noqa: TID251
        with warnings_ignored():
            yield
    elif class_ in (contextlib.redirect_stdout, contextlib.redirect_stderr):
        inputs, name = current_inputs(), class_.__name__.removeprefix("redirect_")
        outer, key = inputs.unreadable, global_place(vars(sys), name).key
        inputs.unreadable = outer | {key: f"sys.{name} cannot be read while it is redirected."}
        yield
        inputs.unreadable = outer
    else:
        yield


@contextlib.contextmanager
def _locked(lock: Any, where: SourceLine | None, exits: list[Exit]) -> Iterator[Any]:
    """Python objects are read when a call starts and changed when it ends. So a lock that guards
    such a change is held for the whole call."""
    graph, known = current_graph(), current_inputs().origin(lock)
    assert known is not None
    if graph.lessons.holds_lock:
        if graph.lock not in (None, known.source):
            raise UnsupportedError(
                "This function changes a Python object under a lock, and takes a second lock.",
                _MOVE_IT_OUT,
                where,
            )
        graph.lock = known.source
        yield True
        return
    before = _pending_changes()
    try:
        with _at_run_time(lock, exits):
            yield True
    finally:
        if _differences(before) and not graph.lessons.holds_lock:
            graph.lessons.holds_lock = True
            raise Retrace


def _pending_changes() -> dict[Hashable, list[Any]]:
    """What each outside place, by its key, and each outside container, by identity, is to hold."""
    inputs = current_inputs()
    pending: dict[Hashable, list[Any]] = {key: [new] for key, (_, new) in inputs.writes.items()}
    for key, known in inputs.known.items():
        if known.appended or has_changed(known):
            pending[key] = list(known.appended) or contents_of(known.stand_in)
    return pending


def _differences(before: dict[Hashable, list[Any]]) -> set[Hashable]:
    now = _pending_changes()
    same = {key for key in now.keys() & before if is_same_list(now[key], before[key])}
    return (now.keys() | before) - same


def _keep_away_from(changed: set[Hashable]) -> None:
    """A manager of the user's changes these at run time, where the guards would not see it."""
    inputs, graph = current_inputs(), current_graph()

    def require_unused() -> None:
        if changed & (inputs.places_read | inputs.writes.keys() | inputs.known.keys()):
            raise UnsupportedError(
                "This function uses what a context manager changes, and the code in its `with` "
                "may raise at run time.",
                _MOVE_IT_OUT,
                where,
            )

    where = user_line()
    graph.final_checks.append(require_unused)


@contextlib.contextmanager
def _followed(manager: Any, site: HandlerSite) -> Iterator[Any]:
    """The manager never sees what stops the tracer, which it might suppress."""
    stop: BaseException | None = None
    catcher, before = Catcher(site), _pending_changes()
    with manager as entered:
        changed = _differences(before)
        try:
            with catcher.active():
                yield entered
        except TRACERS_EXCEPTIONS as error:
            stop = error
        except USERS_EXCEPTIONS:
            if not catcher.hazard:
                raise
        before = _pending_changes()
    if stop is not None:
        raise stop
    hazard = catcher.hazard
    if hazard and _is_made_here(manager) and site.column >= 0:
        catcher.compile()
    if hazard and current_inputs().origin(manager):
        # Only the real manager can be left after a failure.
        own = id(real_of(manager))
        changed |= _differences(before)
        others = {key for key in changed if not (type(key) is tuple and key[0] == own)}
        current_graph().lessons.unfollowed_managers[own] = others
        foreign.note_change(manager)
    if hazard:
        raise UnsupportedError(
            f"The code in this `with` may raise {hazard} at run time, and compiled code would "
            "then skip the context manager's exit.",
            "Write the manager as a class, or use `try` and `finally`.",
            site.where,
        )
