"""When a group of passes has anything to do."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from ngjit.ir.attributes import TILES
from ngjit.ir.control import CONTROL_FLOW
from ngjit.ir.operations import body, children
from ngjit.passes.calls.graph import traced_functions
from ngjit.passes.settings import Settings

Condition = Callable[[ir.Module, Settings], bool]


def has_control_flow(module: ir.Module, settings: Settings) -> bool:
    """Is there a scalar loop or a branch? The loops that tiling makes do not count."""
    return any(
        op.name in CONTROL_FLOW and not TILES.is_on(op)
        for function in traced_functions(module)
        for op in children(body(function))
    )


def has_vectors(module: ir.Module, settings: Settings) -> bool:
    return bool(settings.target.vector_bytes)


def option(name: str) -> Condition:
    """The decorator's option of this name is on."""
    return lambda module, settings: bool(getattr(settings.options, name))
