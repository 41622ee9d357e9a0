"""Tell each call which of its buffers the routine may write, and whether it reaches Python.

ng.call @f(%a, %b) {writes = [0, 1]}   =>   ng.call @f(%a, %b) {writes = [1]}
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.dialect import CALLS, reaches_python
from ngjit.ir.editing import set_attribute
from ngjit.ir.operations import attribute, body, function_name, walk
from ngjit.passes.analysis.accesses import TOUCHING
from ngjit.passes.analysis.aliasing import origins
from ngjit.passes.calls.graph import callee_name, routines
from ngjit.passes.kernels.model.steps import own_touches
from ngjit.passes.settings import Settings

Summary = tuple[list[int], int]


def run(module: ir.Module, settings: Settings) -> None:
    """From no effects at all, until the routines' calls of each other add none."""
    known: dict[str, Summary] = {}
    found: dict[str, Summary] = {function_name(each): ([], 0) for each in routines(module)}
    while found != known:
        known = found
        for call in walk(module.operation, "ng.call"):
            for name, value in zip(("writes", "python"), known[callee_name(call)], strict=True):
                set_attribute(call, name, attribute(value))
        found = {function_name(each): _summary(each) for each in routines(module)}


def _summary(routine: ir.Operation) -> Summary:
    touches = [each for op in walk(routine, *TOUCHING) for each in own_touches(op)]
    buffers = [each.base for each in touches if each.is_write]
    written = {each for buffer in buffers for each in origins(buffer)}
    python = any(map(reaches_python, walk(routine, *CALLS)))
    return [at for at, each in enumerate(body(routine).arguments) if each in written], int(python)
