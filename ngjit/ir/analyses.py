"""`Analyses`: what has been worked out about the IR, for the life of one pass or one trace.

Like MLIR's context and insertion point, the one in force is that of the innermost `with`. The
functions of `ngjit.ir.editing` invalidate it, and nothing else edits IR, so it is never stale.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

_open: list[Analyses] = []  # guarded by the compile lock


class Analyses:
    def __init__(self, restores_ir: bool = False) -> None:
        """With `restores_ir`, the block undoes its edits, so the analyses around it stay valid."""
        self._restores_ir = restores_ir
        self.results: dict[Hashable, dict[Any, Any]] = defaultdict(dict)
        """A table for each analysis."""
        self.interned: dict[Hashable, Any] = {}
        """Objects that are unique for the values that they name, wherever those are moved."""

    def __enter__(self) -> Analyses:
        _open.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _open.pop()
        self.invalidate(frees_addresses=True)
        if _open and not self._restores_ir:
            _open[-1].invalidate(frees_addresses=True)

    def invalidate(self, frees_addresses: bool = False) -> None:
        """Values compare by address, and an erased one's address soon belongs to another."""
        self.results.clear()
        if frees_addresses:
            self.interned.clear()


def current_analyses() -> Analyses:
    return _open[-1]


def analysis(function: Callable[[Key], Result]) -> Callable[[Key], Result]:
    """Keep the function's results in the current `Analyses`."""

    @functools.wraps(function)
    def look_up(key: Key) -> Result:
        table: dict[Key, Result] = _open[-1].results[function]
        if key not in table:
            table[key] = function(key)
        return table[key]

    return look_up
