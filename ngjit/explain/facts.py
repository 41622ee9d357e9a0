"""What is known of a compiled program, gathered from its trace and from the passes."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mlir import ir

from ngjit.contract import signature as sig
from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.errors import SourceLine
from ngjit.frontend.recording.graph import Unrolled
from ngjit.frontend.tracer import TracedProgram
from ngjit.ir.control import users_loop_around
from ngjit.ir.operations import find_function, integer_attribute, source_lines, walk
from ngjit.passes.settings import Findings
from ngjit.runtime.guards.reasons import source_name
from ngjit.target import Target


class HostCallSite(NamedTuple):
    line: SourceLine | None
    name: str
    loop: SourceLine | None


@dataclass(frozen=True)
class Outline:
    """What must be read off the traced module before the passes consume it."""

    arguments: list[str]
    parameters: dict[int, tuple[str, str]]
    """For each array parameter: its name, and "argument", "captured" or "result"."""
    host_calls: list[HostCallSite]
    loops: list[SourceLine]
    callees: Sequence[str] = ()
    """What each number of an `ng.host_call` stands for."""
    unrolled: tuple[Unrolled, ...] = ()


@dataclass(frozen=True)
class Facts:
    name: str
    outline: Outline
    findings: Findings
    target: Target
    threads: int
    seconds: dict[str, float]

    @property
    def scratch_bytes(self) -> int:
        needs = self.findings.needs
        return needs.shared_bytes + needs.thread_bytes * (self.threads if needs.is_parallel else 1)


def outline_of(traced: TracedProgram) -> Outline:
    module, signature = traced.module, traced.signature
    callees = [each.description for each in signature.host_calls]
    host_calls = [
        HostCallSite(
            _first_line(op), callees[integer_attribute(op, "callee")], users_loop_around(op)
        )
        for op in walk(module.operation, "ng.host_call")
    ]
    loops = map(_first_line, walk(find_function(module, MAIN_FUNCTION), "scf.for", "scf.while"))
    lines = sorted({line for line in loops if line})
    return Outline(
        _arguments(signature), _parameters(signature), host_calls, lines, callees, traced.unrolled
    )


def _first_line(op: ir.Operation) -> SourceLine | None:
    return next(iter(source_lines(op.location)), None)


def _arguments(signature: sig.Signature) -> list[str]:
    """Each as the guards know it: a value that is shown here is compiled in."""
    described: dict[sig.Argument, str] = {}
    for guard in signature.guards:
        if isinstance(guard.source, sig.Argument) and guard.source not in described:
            described[guard.source] = guard.source.name + _known(guard)
    return list(described.values())


def _known(guard: sig.Guard) -> str:
    match guard:
        case sig.IsArray():
            extents = ("varying" if n is None else str(n) for n in guard.shape)
            return f": {guard.dtype}[{', '.join(extents) or '()'}]"
        case sig.HasType():
            return f": {guard.expected.__name__}"
        case sig.Is() | sig.Equals():
            return f"={getattr(guard.expected, '__name__', None) or reprlib.repr(guard.expected)}"
    return ""


def _parameters(signature: sig.Signature) -> dict[int, tuple[str, str]]:
    found, results = {}, []
    for position, parameter in enumerate(signature.parameters):
        if isinstance(parameter, sig.ArrayData):
            kind = "argument" if sig.is_passed(parameter.source) else "captured"
            found[position] = source_name(parameter.source), kind
        elif isinstance(parameter, sig.NewArray | sig.NewScalar):
            results.append(position)
    return found | dict.fromkeys(results, ("result", "result"))
