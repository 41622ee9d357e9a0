"""Telling the user why a function is slow: it keeps compiling, or it runs as plain NumPy."""

from __future__ import annotations

import contextlib
import logging
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.recording.history import History
from ngjit.runtime.guards.reasons import Reason

SECONDS_BEFORE_WARNING = 3.0  # of compiling again, for one cause
MIN_RECOMPILATIONS = 4  # a large function takes that long for the few that are to be expected

logger = logging.getLogger("ngjit")


class Notices:
    """Logs every event of one function, and warns once of each kind."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._changes: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._warned_of: set[str] = set()

    @contextlib.contextmanager
    def compiling(self, reason: Reason | None, history: History) -> Iterator[None]:
        """`reason` is why the last program does not fit, if there is one."""
        logger.info("compiling %s%s", self._name, f" again: {reason}" if reason else "")
        started = time.perf_counter()
        yield
        where = history.exact_at
        cause = (
            f"A size is needed as a constant at {where.file}, line {where.line}." if where else ""
        )
        if cause:
            logger.info("%s", cause)
        if reason is None:
            return
        self._changes[reason.subject] += 1
        self._seconds[reason.subject] += time.perf_counter() - started
        count, seconds = self._changes[reason.subject], self._seconds[reason.subject]
        if count >= MIN_RECOMPILATIONS and seconds >= SECONDS_BEFORE_WARNING:
            self._warn_once(
                "changes",
                f"{self._name} has been compiled again {count} times, which took {seconds:.1f} s, "
                f"because {reason.subject} keeps changing (now {reason}). Each dtype and memory "
                "order is compiled separately, and so is each size that the function needs as a "
                f"constant. {cause}".rstrip(),
            )

    def generalised(self, sizes: list[str]) -> None:
        logger.info("generalised %s: %s may now vary", self._name, ", ".join(sizes) or "strides")

    def falling_back(self, error: UnsupportedError) -> None:
        logger.info("running %s as plain NumPy: %s", self._name, error.reason)
        place = f" ({error.where.file}, line {error.where.line})" if error.where else ""
        self._warn_once("fallback", f"{self._name} runs as plain NumPy: {error.reason}{place}")

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned_of:
            self._warned_of.add(kind)
            file, line = user_line() or (__file__, 0)
            warnings.warn_explicit(message, RuntimeWarning, file, line)
