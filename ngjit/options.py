"""The decorator's options and the environment variables, checked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

_NUMBA_HABITS = {
    "nopython": "ngjit always compiles, so leave it out",
    "nogil": "ngjit always releases the GIL around long work, so leave it out",
    "forceobj": "write fallback=True to run what cannot be compiled as plain NumPy",
    "boundscheck": "ngjit always checks indices, so leave it out",
    "error_model": "ngjit raises what NumPy and Python raise, so leave it out",
    "inline": "ngjit always inlines helper functions, so leave it out",
    "locals": "ngjit infers every type as NumPy does, so leave it out",
}
_INTEGER_RANGES = {
    "opt_level": range(4),
    "tile_cache_level": range(1, 3),
    "tile_cache_size": range(1024, 1 << 40),
}


@dataclass(frozen=True)
class Options:
    parallel: bool = True
    fastmath: bool = False
    cache: bool = True
    fallback: bool = False
    opt_level: int = 3
    fuse: bool = True
    inplace: bool = True
    tile: bool = True
    tile_cache_level: int = 2
    tile_cache_size: int | None = None
    dynamic: bool | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Options:
        """Check what the user passed; `NGJIT_OPT_LEVEL` replaces the default level."""
        for name, value in keywords.items():
            _check_option(name, value)
        level = integer_variable("NGJIT_OPT_LEVEL", _INTEGER_RANGES["opt_level"])
        defaults: dict[str, Any] = {} if level is None else {"opt_level": level}
        return cls(**{**defaults, **keywords})


def _check_option(name: str, value: object) -> None:
    known = [field.name for field in fields(Options)]
    if name in _NUMBA_HABITS:
        raise TypeError(f"{name}= is an option of Numba: {_NUMBA_HABITS[name]}")
    if name not in known:
        raise TypeError(f"ngjit has no option {name!r}; its options are {', '.join(known)}")
    if name == "dynamic":
        if not isinstance(value, bool | None):
            raise TypeError(f"dynamic must be True, False or None, not {value!r}")
    elif name not in _INTEGER_RANGES:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
    elif value is not None or name != "tile_cache_size":
        allowed = _INTEGER_RANGES[name]
        if type(value) is not int:
            raise TypeError(f"{name} must be {_describe(allowed)}, not {value!r}")
        if value not in allowed:
            raise ValueError(f"{name} must be {_describe(allowed)}, not {value!r}")


def _describe(allowed: range) -> str:
    return f"an integer from {allowed[0]} to {allowed[-1]}"


def integer_variable(name: str, allowed: range) -> int | None:
    """The environment variable as an integer, or None if it is unset or empty."""
    text = os.environ.get(name, "")
    if not text:
        return None
    if not text.isdecimal() or int(text) not in allowed:
        raise ValueError(f"{name} must be {_describe(allowed)}, not {text!r}")
    return int(text)


def flag_variable(name: str) -> bool:
    return bool(integer_variable(name, range(2)))
