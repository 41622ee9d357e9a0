"""`with`: the user's own managers are followed, and all others are entered at every run."""

from __future__ import annotations

import contextlib
import functools
import sys
import warnings
from collections.abc import Hashable, Iterator
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError, user_line
from ngjit.frontend.calls import foreign
from ngjit.frontend.calls.libraries import is_foreign
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS, raise_at_run_time
from ngjit.frontend.control.handlers import Hazards, suppressing
from ngjit.frontend.control.messages import is_pending
from ngjit.frontend.outside.inputs import contents_of, current_inputs, is_same_list
from ngjit.frontend.outside.places import global_place, has_changed
from ngjit.frontend.outside.provenance import is_user_class
from ngjit.frontend.outside.proxies import real_of, unexposed
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.raising import attributes_of, recreate
from ngjit.frontend.recording.registry import ENTER, FUNCTIONS
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.quiet import warnings_ignored

_LOCK_MODULES = ("_thread", "threading", "multiprocessing.synchronize")
_WRAPPERS = (contextlib._GeneratorContextManager, contextlib.ExitStack, contextlib.closing)
_MOVE_IT_OUT = "Move the `with` out of the compiled function."


def managed(manager: Any) -> Any:
    """A `with` may be a `try` by another name."""
    if not is_tracing():
        return manager
    manager, real = unexposed(manager), real_of(manager)
    if type(real) is contextlib.suppress:
        return suppressing(real, Hazards())
    if is_foreign(manager) or isinstance(manager, RunTimeObject):
        if not (hasattr(real.__class__, "__enter__") and hasattr(real.__class__, "__exit__")):
            name = real.__class__.__name__
            raise TypeError(f"{name!r} object does not support the context manager protocol")
        is_lock = is_foreign(manager) and type(real).__module__ in _LOCK_MODULES
        return _locked(manager, user_line()) if is_lock else _at_run_time(manager)
    runs_users_code = isinstance(real, _WRAPPERS)
    return (
        _followed(manager, user_line()) if runs_users_code or is_user_class(type(real)) else manager
    )


@contextlib.contextmanager
def _at_run_time(manager: Any) -> Iterator[Any]:
    if is_foreign(manager):
        foreign.note_change(manager)
        _keep_away_from(
            current_graph().lessons.unfollowed_managers.get(id(real_of(manager)), set())
        )
    entered, leave = FUNCTIONS[ENTER](manager)
    try:
        with _while_tracing(real_of(manager).__class__):
            yield entered
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS as error:
        attributes = attributes_of(error)
        if is_pending((error.args, attributes)):
            raise_at_run_time(error)  # here, where the manager will see it
        else:
            leave(functools.partial(recreate, type(error), error.args, attributes))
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
def _locked(lock: Any, where: SourceLine | None) -> Iterator[Any]:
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
        with _at_run_time(lock):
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
def _followed(manager: Any, where: SourceLine | None) -> Iterator[Any]:
    """The manager never sees what stops the tracer, which it might suppress."""
    stop: BaseException | None = None
    hazard, before = None, _pending_changes()
    with manager as entered:
        changed, hazards = _differences(before), Hazards()
        try:
            yield entered
        except TRACERS_EXCEPTIONS as error:
            stop = error
        except USERS_EXCEPTIONS:
            if not (hazard := hazards.reaching(lambda: BaseException)):
                raise
        else:
            hazard = hazards.reaching(lambda: BaseException)
        before = _pending_changes()
    if stop is not None:
        raise stop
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
            "Make the manager outside the compiled function, or move the `with` there.",
            where,
        )
