"""Telling the user why a function is slow: it keeps compiling, or it runs as plain NumPy."""

from __future__ import annotations

import logging
import warnings
from collections import Counter

from ngjit.errors import UnsupportedError, user_line
from ngjit.runtime.guards.reasons import Reason

RECOMPILATIONS_BEFORE_WARNING = 32  # seconds of compiling, and more variants than are usual

logger = logging.getLogger("ngjit")


class Notices:
    """Logs every event of one function, and warns once of each kind."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._changes: Counter[str] = Counter()
        self._warned_of: set[str] = set()

    def compiling(self, reason: Reason | None) -> None:
        """`reason` is why the last program does not fit, if there is one."""
        if reason is None:
            return logger.info("compiling %s", self._name)
        logger.info("compiling %s again: %s", self._name, reason)
        self._changes[reason.subject] += 1
        if self._changes[reason.subject] == RECOMPILATIONS_BEFORE_WARNING:
            self._warn_once(
                "changes",
                f"{self._name} has been compiled again {RECOMPILATIONS_BEFORE_WARNING} times "
                f"because {reason.subject} keeps changing (now {reason}). Each shape, dtype and "
                "layout is compiled separately: pad arrays to a few sizes, or slice them inside "
                "the function.",
            )

    def falling_back(self, error: UnsupportedError) -> None:
        logger.info("running %s as plain NumPy: %s", self._name, error.reason)
        place = f" ({error.where.file}, line {error.where.line})" if error.where else ""
        self._warn_once("fallback", f"{self._name} runs as plain NumPy: {error.reason}{place}")

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned_of:
            self._warned_of.add(kind)
            file, line = user_line() or (__file__, 0)
            warnings.warn_explicit(message, RuntimeWarning, file, line)
