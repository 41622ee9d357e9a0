"""The two errors that are ngjit's own. Everything else that it raises is NumPy's or Python's."""

from __future__ import annotations

import functools
import linecache
import os
import site
import sys
import sysconfig
from types import FrameType
from typing import NamedTuple

import numpy as np

_LIBRARY_FOLDERS = (os.path.dirname(__file__) + os.sep, os.path.dirname(np.__file__) + os.sep)
_ALGORITHMS_FOLDER = os.path.join(os.path.dirname(__file__), "library", "")
DEFAULT_REMEDY = "Move it out of the compiled function, or pass fallback=True to run as NumPy."
decorated_packages: set[str] = set()  # their lines are the user's, even if they are installed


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


def is_algorithm_file(file: str) -> bool:
    """Is the file in `ngjit.library`, whose code is traced but is not the user's?"""
    return file.startswith(_ALGORITHMS_FOLDER)


@functools.cache
def installed_prefixes() -> tuple[str, ...]:
    """How the files of Python itself and of installed packages begin."""
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return ("<frozen ", *(os.path.join(folder, "") for folder in folders))


def user_line() -> SourceLine | None:
    """The line that the user's innermost frame is running, or else another package's."""
    frame: FrameType | None = sys._getframe(1)
    borrowed = None
    while frame is not None:
        file = frame.f_code.co_filename
        if not file.startswith(_LIBRARY_FOLDERS):
            line = SourceLine(file, frame.f_lineno)
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in decorated_packages or not file.startswith(installed_prefixes()):
                return line
            borrowed = borrowed or line
        frame = frame.f_back
    return borrowed


def definition_line(function: object) -> SourceLine | None:
    """The line of a Python function's `def`, below its decorators."""
    code = getattr(function, "__code__", None)
    if code is None or is_library_file(code.co_filename):
        return None
    place = SourceLine(code.co_filename, code.co_firstlineno)
    while place.text.startswith("@"):
        place = place._replace(line=place.line + 1)
    return place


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


class Reason(str):
    """Why something cannot be compiled, with a way out and the line at fault."""

    remedy: str
    where: SourceLine | None

    def __new__(cls, text: str, remedy: str = "", where: SourceLine | None = None) -> Reason:
        new = super().__new__(cls, text)
        new.remedy = remedy or getattr(text, "remedy", DEFAULT_REMEDY)
        new.where = where or getattr(text, "where", None)
        return new

    def within(self, template: str) -> Reason:
        """A longer text, which has this one in place of `{}`."""
        return Reason(template.replace("{}", self), self.remedy, self.where)

    def error(self, otherwise_at: SourceLine | None = None) -> UnsupportedError:
        return UnsupportedError(str(self), self.remedy, self.where or otherwise_at)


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
