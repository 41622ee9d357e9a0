"""Rewrite the tables of docs/numpy-support.md from the rule registry."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ngjit.rules  # noqa: F401  (fills the registry)
from ngjit.frontend.calls.intercepted import replacement_for
from ngjit.frontend.recording.registry import FUNCTIONS, MAKES_ARRAYS, METHODS, PROPERTIES
from ngjit.frontend.values.traced import Traced
from ngjit.rules.elementwise.formulas.table import row_of
from ngjit.rules.host.catalog import refusal

PAGE = Path(__file__).parent.parent / "docs" / "numpy-support.md"
MARKER = "<!-- The rest is written by tools/numpy_support.py. -->\n"
COMPILED, HOST_CALL, UNSUPPORTED = "Compiled", "Host call", "Unsupported"
MODULES = {
    "np": np,
    "np.linalg": np.linalg,
    "np.fft": np.fft,
    "np.lib.stride_tricks": np.lib.stride_tricks,
}
ARRAY = "np.ndarray"

Support = dict[tuple[str, str], str]
"""From a namespace and a name in it to how a call is made."""


def _without_rule(function: Any) -> str:
    reason = refusal(function)
    return f"{UNSUPPORTED}: {reason}" if reason else HOST_CALL


def _of_functions(module: Any) -> Iterator[tuple[str, str]]:
    for name in getattr(module, "__all__", None) or dir(module):
        member = None if name.startswith("_") else getattr(module, name)
        if type(member) in MAKES_ARRAYS:  # such as np.mgrid
            yield name, COMPILED
        elif inspect.isclass(member):
            has_rule = member in FUNCTIONS or member.__call__ in FUNCTIONS
            if has_rule and not issubclass(member, np.generic):
                yield name, COMPILED
        elif callable(member):
            has_rule = member in FUNCTIONS or (isinstance(member, np.ufunc) and row_of(member))
            is_traced = has_rule or (replacement_for(member) and not refusal(member))
            yield name, COMPILED if is_traced else _without_rule(member)


def _of_array_members() -> Iterator[tuple[str, str]]:
    own = {*METHODS, *PROPERTIES, *vars(Traced), *Traced.__annotations__}
    for name, member in inspect.getmembers(np.ndarray):
        if not name.startswith("_"):
            without_rule = _without_rule(member) if callable(member) else UNSUPPORTED
            yield name, COMPILED if name in own else without_rule


def current_support() -> Support:
    found = {title: _of_functions(module) for title, module in MODULES.items()}
    found[ARRAY] = _of_array_members()
    return {(title, name): how for title, pairs in found.items() for name, how in pairs}


def tables(support: Support) -> str:
    lines = []
    for title in (*MODULES, ARRAY):
        lines += ["", f"## `{title}`", "", "| How | Names |", "|---|---|"]
        members = sorted((name, how) for (home, name), how in support.items() if home == title)
        for kind in sorted({how for _, how in members}):
            names = " ".join(f"`{name}`" for name, how in members if how == kind)
            lines.append(f"| {kind} | {names} |")
    return "\n".join(lines) + "\n"


def read_tables(text: str) -> Support:
    support = {}
    for title, section in re.findall(r"^## `(.+)`\n([^#]*)", text, re.MULTILINE):
        for how, names in re.findall(r"^\| (.+) \| (`.+`) \|$", section, re.MULTILINE):
            support |= {(title, name.strip("`")): how for name in names.split()}
    return support


if __name__ == "__main__":
    prose = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(prose + MARKER + tables(current_support()), encoding="utf-8")
