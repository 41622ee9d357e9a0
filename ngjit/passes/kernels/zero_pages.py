"""Take a large result's zeros from the operating system, if the program touches few of its pages.

    generic (i < n) { out[i] = 0 }   =>   out[0] = x, and the entry asks for zeroed memory
    out[0] = x

A fresh page costs nothing until it is touched, and then more than filling a kept one would.
"""

from __future__ import annotations

import math
from dataclasses import replace

from mlir import ir

from ngjit.ir.control import CONTROL_FLOW, LOOPS
from ngjit.ir.index import usual_bound
from ngjit.ir.operations import blocks, body
from ngjit.ir.view import item_bytes, item_count
from ngjit.passes.analysis.aliasing import is_result, origins
from ngjit.passes.analysis.cost.trips import usual_trips
from ngjit.passes.analysis.divergence import ACCESSES
from ngjit.passes.kernels.model.expr import Access, number
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.steps import Step
from ngjit.passes.settings import Settings

PAGE_BYTES = 4096
MIN_PAGES = 256
MAX_TOUCHED_SHARE = 0.25
_MAX_POSITION = 62  # for the bits of `Needs.zeroed_results`


def run(kernels: Kernels, settings: Settings) -> None:
    steps, kept = kernels.steps(body(kernels.functions[0])), []
    for at, step in enumerate(steps):
        base = step.touches[0].base if step.kernel and _stores_zeros(step.kernel) else None
        if base is not None and is_hardly_touched(base, steps[:at], steps[at + 1 :], kernels):
            needs = settings.findings.needs
            zeroed = needs.zeroed_results | 1 << base.arg_number
            settings.findings.needs = replace(needs, zeroed_results=zeroed)
        else:
            kept.append(step)
    if len(kept) < len(steps):
        kernels.set_steps(body(kernels.functions[0]), kept)


def _stores_zeros(kernel: Kernel) -> bool:
    if kernel.folds or len(kernel.stores) != 1:
        return False
    access, value = kernel.stores[0]
    is_large = kernel.size() * item_bytes(access.base) >= MIN_PAGES * PAGE_BYTES
    return is_large and value is number(0, value.type)


def is_hardly_touched(
    base: ir.Value, before: list[Step], after: list[Step], kernels: Kernels
) -> bool:
    if not is_result(base) or base.arg_number > _MAX_POSITION:
        return False
    pages = usual_bound(item_count(base) or 0) * item_bytes(base) / PAGE_BYTES
    touched = _pages(base, after, kernels)
    return not _pages(base, before, kernels) and touched <= pages * MAX_TOUCHED_SHARE


def _pages(base: ir.Value, steps: list[Step], kernels: Kernels) -> float:
    """How many the steps touch, as a rule. It is 0 only if they surely touch none."""
    total = 0.0
    for step in steps:
        if not any(base in origins(each.base) for each in step.touches):
            continue
        if kernel := step.kernel:
            total += (
                sum(_pages_of(kernel, each) for each in kernel.accesses if each.base == base) + 1
            )
        elif step.op.name in CONTROL_FLOW:
            inside = sum(_pages(base, kernels.steps(each), kernels) for each in blocks(step.op))
            total += inside * (usual_trips(step.op) if step.op.name in LOOPS else 1)
        else:
            total += 1 if step.op.name in ACCESSES else math.inf
    return total


def _pages_of(kernel: Kernel, access: Access) -> float:
    share = min(map(access.at.distance, access.at.axes), default=PAGE_BYTES) * item_bytes(
        access.base
    )
    return kernel.size() * min(share / PAGE_BYTES, 1)
