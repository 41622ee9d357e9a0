"""The facts of a compilation that `explain` reports."""

from __future__ import annotations

from dataclasses import dataclass

from ngjit.passes.settings import Findings, KernelReport
from ngjit.signature import Signature
from ngjit.target import Target


@dataclass(frozen=True)
class Report:
    name: str
    kernels: list[KernelReport]
    host_calls: list[str]
    scratch_bytes: int
    seconds: dict[str, float]


def make_report(
    name: str,
    signature: Signature,
    findings: Findings,
    target: Target,
    threads: int,
    seconds: dict[str, float],
) -> Report:
    needs = findings.needs
    scratch = needs.shared_bytes + needs.thread_bytes * (threads if needs.is_parallel else 1)
    host_calls = [call.description for call in signature.host_calls]
    return Report(name, findings.kernels, host_calls, scratch, seconds)
