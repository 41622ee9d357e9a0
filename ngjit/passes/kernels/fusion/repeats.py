"""Compute once what the program asks for twice, as `x.mean()` and `x.std()` both do the sum."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from mlir import ir

from ngjit.passes.analysis.aliasing import escapes, origins
from ngjit.passes.kernels.model.expr import Access
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.steps import Step


def drop_repeats(steps: list[Step], local: set[ir.Value]) -> list[Step]:
    """Later kernels read the first of two equal temporaries; the second is then a dead store."""
    writes = Counter(o for s in steps for t in s.touches if t.is_write for o in origins(t.base))
    constant = {base for base in local if writes[base] == 1 and not escapes(base)}
    first: dict[Hashable, Kernel] = {}
    renamed: dict[ir.Value, ir.Value] = {}
    versions: Counter[ir.Value] = Counter()

    def rename(access: Access) -> Access:
        return Access(renamed.get(access.base, access.base), access.at)

    result = []
    for step in steps:
        if step.kernel and any(each.base in renamed for each in step.touches):
            step = step.replaced(step.kernel.moved(rename))
        if step.calls_host:
            first.clear()
        if (kernel := step.kernel) and all(each.base in constant for each in kernel.written):
            inputs = [origin for each in kernel.loads for origin in origins(each.payload.base)]
            key = (_computation(kernel), tuple(versions[each] for each in inputs))
            earlier = first.setdefault(key, kernel)
            if earlier is not kernel:
                pairs = zip(kernel.written, earlier.written, strict=True)
                renamed.update((new.base, old.base) for new, old in pairs)
        versions.update(o for each in step.touches if each.is_write for o in origins(each.base))
        result.append(step)
    return result


def _computation(kernel: Kernel) -> Hashable:
    """All of a kernel but the names of the buffers that it writes."""
    folds = tuple(fold._replace(accesses=()) for fold in kernel.folds)
    bases = [each.base for each in kernel.written]
    layouts = tuple((each.at, each.base.type, bases.index(each.base)) for each in kernel.written)
    values = tuple(store.value for store in kernel.stores)
    return kernel.extents, kernel.reduced, values, folds, layouts
