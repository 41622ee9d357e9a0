"""Hiding the warnings of what the compiler runs for its own ends."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any


class _ThisThread:
    """In a filter's place for a pattern, this matches every message of the thread that made it."""

    pattern = ""  # for a package that copies the filters to its workers

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def match(self, message: str) -> bool:
        return threading.get_ident() == self._thread


@contextlib.contextmanager
def warnings_ignored() -> Iterator[None]:
    """`catch_warnings` would silence other threads, and make Python forget what it has shown."""
    filters: Any = warnings.filters
    ignore = ("ignore", _ThisThread(), Warning, None, 0)
    filters.insert(0, ignore)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # `resetwarnings` has removed it
            filters.remove(ignore)


def accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> bool:
    """Does the installed NumPy take this call, which some of its versions refuse?"""
    try:
        with warnings_ignored():
            function(*args, **kwargs)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
