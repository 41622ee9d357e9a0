"""Which buffers a kernel reads and writes, for `explain` to draw."""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import TEMPORARY
from ngjit.ir.operations import producer
from ngjit.ir.types import DYNAMIC
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.passes.calls.graph import outer_origins
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.settings import BufferReport, Findings, KernelReport


def note_traffic(
    kernel: Kernel, private: list[ir.Value], report: KernelReport, findings: Findings
) -> None:
    """Buffers that are `private` to the kernel's band are left out."""
    written = [access.base for access in kernel.written]
    read = [load.payload.base for load in kernel.loads]
    for reports, bases in ((report.reads, read), (report.writes, written)):
        shown = (each for base in bases if base not in private for each in outer_origins(base))
        reports.update(_describe(each, findings) for each in shown)


def _describe(buffer: ir.Value, findings: Findings) -> BufferReport:
    items, op = buffer_size(buffer), producer(buffer)
    size = None if items == DYNAMIC else items * item_bytes(buffer)
    if op is None:
        return BufferReport(buffer.arg_number, False, size)
    if not TEMPORARY.is_on(op):
        findings.temporaries_seen += 1
        TEMPORARY.set(op, findings.temporaries_seen)
    return BufferReport(int(TEMPORARY.get(op)), True, size)
