"""Showing an error from tracing with the user's frames, and few of ours."""

from __future__ import annotations

import logging
from types import TracebackType

from ngjit.errors import UnsupportedError, is_library_file

# What rules raise on NumPy's and Python's behalf. Anything else from our frames may be our bug.
_USERS_ERRORS = (
    UnsupportedError,
    ArithmeticError,
    IndexError,
    MemoryError,
    NameError,
    TypeError,
    ValueError,
)


def shorten_traceback(error: Exception) -> None:
    """Drop ngjit's and NumPy's frames, unless the logger says that someone is debugging those."""
    if logging.getLogger("ngjit").isEnabledFor(logging.DEBUG):
        return
    entries = []
    entry = error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    is_kept = not isinstance(error, _USERS_ERRORS)  # of our frames below the user's last
    for each in reversed(entries):
        is_users = not is_library_file(each.tb_frame.f_code.co_filename)
        is_kept &= not is_users
        if is_users or is_kept:
            entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    error.__traceback__ = entry
