"""Python's loops and branches on run-time values, compiled to `scf` operations."""

from types import SimpleNamespace

HOOKS = SimpleNamespace()
