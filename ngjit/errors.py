"""The two errors that are ngjit's own. Everything else that it raises is NumPy's or Python's."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

import numpy as np

_LIBRARY_FOLDERS = (os.path.dirname(__file__) + os.sep, os.path.dirname(np.__file__) + os.sep)
DEFAULT_REMEDY = "Move it out of the compiled function, or pass fallback=True to run as NumPy."


class SourceLine(NamedTuple):
    """A place in the user's program."""

    file: str
    line: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()


def is_library_file(file: str) -> bool:
    """Is the file part of ngjit or NumPy?"""
    return file.startswith(_LIBRARY_FOLDERS)


def user_line() -> SourceLine | None:
    """The line that the innermost frame outside ngjit and NumPy is running."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_LIBRARY_FOLDERS):
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno) if frame else None


class UnsupportedError(Exception):
    """The function does something that ngjit cannot compile with NumPy's meaning."""

    def __init__(
        self, reason: str, remedy: str = DEFAULT_REMEDY, where: SourceLine | None = None
    ) -> None:
        self.reason, self.remedy, self.where = reason, remedy, where or user_line()
        super().__init__(reason, remedy, self.where)

    def __str__(self) -> str:
        place = ""
        if self.where:
            place = f'\n  File "{self.where.file}", line {self.where.line}'
            place += f"\n    {self.where.text}" if self.where.text else ""
        return f"{self.reason}{place}\n{self.remedy}"


class CompilerError(Exception):
    """A bug in ngjit. `stage` names the step that failed and `ir` holds its IR."""

    def __init__(self, reason: str, stage: str, ir: str) -> None:
        self.reason, self.stage, self.ir = reason, stage, ir
        super().__init__(reason, stage, ir)

    def __str__(self) -> str:
        return (
            f"ngjit failed at stage {self.stage!r}: {self.reason}\n"
            "This is a bug in ngjit. Please report it with this error's .ir attribute."
        )
