"""Keeping a trial run from being seen: it draws no random number, and shows nothing."""

from __future__ import annotations

import builtins
import contextlib
import io
import logging
import os
import pickle
import random
import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngjit.frontend.recording.graph import is_tracing
from ngjit.quiet import warnings_ignored


@dataclass
class Effects:
    """Whether the trial did something that had to be hidden or undone."""

    occurred: bool = False
    was_stopped: bool = False  # it tried to write a file


_current: ContextVar[Effects | None] = ContextVar("trial", default=None)
_OPEN = open
_CACHE_WRITERS = ("numba.", "tempfile")  # their files are no effect that a user looks for


class _MutedStream:
    """Drops what a trial writes, or an object that one made. Other threads go on printing."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> Any:
        if effects := _current.get():
            effects.occurred = True
        return len(text) if effects or is_tracing() else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _muted(name: str, effects: Effects) -> Iterator[None]:
    stream, token = getattr(sys, name), _current.set(effects)
    muted = _MutedStream(stream)
    setattr(sys, name, muted)
    try:
        yield
    finally:
        _current.reset(token)
        if getattr(sys, name) is muted:
            setattr(sys, name, stream)


@contextlib.contextmanager
def _without_logging(effects: Effects) -> Iterator[None]:
    thread = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        effects.occurred |= threading.get_ident() == thread
        return threading.get_ident() != thread

    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = {each for logger in loggers for each in getattr(logger, "handlers", ())}
    for handler in handlers:
        handler.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_from_elsewhere)


@contextlib.contextmanager
def _random_states_kept(effects: Effects) -> Iterator[None]:
    pythons, numpys = random.getstate(), np.random.get_state(legacy=False)
    try:
        yield
    finally:
        if random.getstate() != pythons:
            effects.occurred = True
            random.setstate(pythons)
        if pickle.dumps(np.random.get_state(legacy=False)) != pickle.dumps(numpys):
            effects.occurred = True
            np.random.set_state(numpys)


def _writes(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> bool:
    return file != os.devnull and not set(mode).isdisjoint("wax+")


def _open_to_read(*args: Any, **kwargs: Any) -> Any:
    is_users = not sys._getframe(1).f_globals.get("__name__", "").startswith(_CACHE_WRITERS)
    if (effects := _current.get()) and is_users and _writes(*args, **kwargs):
        effects.was_stopped = True
        raise PermissionError("a trial run may not write a file")
    return _OPEN(*args, **kwargs)


@contextlib.contextmanager
def contained(function: Any, effects: Effects) -> Iterator[None]:
    """What a trial of another package's function needs besides `isolated`."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    with _without_writing_files(), _public_state_kept(vars(module) if module else {}, effects):
        yield


@contextlib.contextmanager
def _public_state_kept(namespace: dict[str, Any], effects: Effects) -> Iterator[None]:
    """A module's counters and logs. Its private names are caches, which must stay consistent."""
    public = {name: value for name, value in namespace.items() if not name.startswith("_")}
    numbers = {name: value for name, value in public.items() if type(value) in (int, float)}
    lists = [(value, len(value)) for value in public.values() if type(value) is list]
    try:
        yield
    finally:
        effects.occurred |= any(namespace.get(name) is not x for name, x in numbers.items())
        namespace.update(numbers)
        for items, length in lists:
            effects.occurred |= len(items) != length
            del items[length:]


@contextlib.contextmanager
def _without_writing_files() -> Iterator[None]:
    before = builtins.open, io.open
    builtins.open = io.open = _open_to_read
    try:
        yield
    finally:
        builtins.open, io.open = before


@contextlib.contextmanager
def isolated(effects: Effects) -> Iterator[None]:
    with (
        warnings_ignored(),
        np.errstate(all="ignore"),
        _muted("stdout", effects),
        _muted("stderr", effects),
        _without_logging(effects),
        _random_states_kept(effects),
    ):
        yield
