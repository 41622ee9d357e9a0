"""Sparing Python's garbage collector searches that would find nothing."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    if not gc.isenabled():  # whoever disabled it, perhaps another thread, will enable it again
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()


@contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For imports. What they make joins the oldest generation at once, with no search."""
    with collector_paused():
        yield
        if not gc.get_freeze_count():  # what the user has frozen stays so
            gc.freeze()
            gc.unfreeze()
