"""Keeping a trial run from being seen: it draws no random number, and shows nothing."""

from __future__ import annotations

import contextlib
import logging
import pickle
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Effects:
    """Whether the trial did something that had to be hidden or undone."""

    occurred: bool = False


class _MutedStream:
    """Drops what one thread writes. Other threads go on printing."""

    def __init__(self, stream: Any, effects: Effects) -> None:
        self._stream, self._effects = stream, effects
        self.muted_thread: int | None = threading.get_ident()

    def write(self, text: str) -> Any:
        if threading.get_ident() != self.muted_thread:
            return self._stream.write(text)
        self._effects.occurred = True
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextlib.contextmanager
def _muted(name: str, effects: Effects) -> Iterator[None]:
    stream = getattr(sys, name)
    muted = _MutedStream(stream, effects)
    setattr(sys, name, muted)
    try:
        yield
    finally:
        muted.muted_thread = None  # the trial may have kept it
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


@contextlib.contextmanager
def isolated(effects: Effects) -> Iterator[None]:
    with (
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        _muted("stdout", effects),
        _muted("stderr", effects),
        _without_logging(effects),
        _random_states_kept(effects),
    ):
        yield
