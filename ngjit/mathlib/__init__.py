"""Inline expansions of MLIR's math operations, for float32 and float64 scalars and vectors."""

from __future__ import annotations

from collections.abc import Callable

from ngjit.ir.scalar import Val

EXPANSIONS: dict[str, Callable[..., Val]] = {}
