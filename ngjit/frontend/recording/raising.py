"""Making an exception again at each call, with the user's line in its traceback."""

from __future__ import annotations

import functools
import traceback
import types
from typing import Any

from ngjit.contract.signature import Restart
from ngjit.errors import CompilerError, SourceLine, UnsupportedError, is_library_file

INT_TOO_LARGE = "the result does not fit in 64 bits, which ints have in compiled code"


class UnreachableError(Exception):
    """Ends the tracing of a path that no call can take, as after a call that never returns."""


def is_catchable(error: BaseException) -> bool:
    """Would Python raise it too? No handler may hide a limit of compiled code."""
    is_limit = any(each is INT_TOO_LARGE for each in error.args)
    return not (
        is_limit or isinstance(error, (UnsupportedError, CompilerError, UnreachableError, Restart))
    )


@functools.lru_cache(maxsize=256)
def _code_at(where: SourceLine) -> types.CodeType:
    code = compile("\n" * (where.line - 1) + "raise error", where.file, "exec")
    return code.replace(co_name="<compiled>")


def raised_at(where: SourceLine | None, error: BaseException) -> BaseException:
    """`error`, with a traceback that ends at the line."""
    if where is not None and error.__traceback__ is None:
        try:
            exec(_code_at(where), {"error": error})
        except BaseException:
            entry: Any = error.__traceback__
            entry = entry.tb_next  # a position of -1 keeps Python from underlining any columns
            error.__traceback__ = types.TracebackType(None, entry.tb_frame, -1, where.line)
    return error


def last_users_line(error: BaseException) -> SourceLine | None:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [SourceLine(frame.f_code.co_filename, line) for frame, line in frames]
    return next((line for line in reversed(lines) if not is_library_file(line.file)), None)


def attributes_of(error: BaseException) -> dict[str, Any]:
    """Those in `__dict__`, those in slots, as NumPy's AxisError has, and the cause."""
    members = (each for base in type(error).__mro__ for each in vars(base).items())
    names = [name for name, member in members if isinstance(member, types.MemberDescriptorType)]
    names += ["__cause__"] * (error.__cause__ is not None)
    kept = [name for name in names if name != "obj" and hasattr(error, name)]  # not the culprit
    return vars(error) | {name: getattr(error, name) for name in kept}


def recreate(
    kind: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]
) -> BaseException:
    """Without `__init__`, which may take other arguments than those that it stores."""
    error = kind.__new__(kind, *args)
    error.args = args
    for name, value in attributes.items():
        if not hasattr(error, name) or getattr(error, name) is not value:  # some are read-only
            setattr(error, name, value)
    return error
