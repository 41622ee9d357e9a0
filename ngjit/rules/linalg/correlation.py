"""`np.correlate` and `np.convolve`, as contractions of sliding windows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign, viewable
from ngjit.frontend.values.storage import new_array
from ngjit.ir.control import loop
from ngjit.ir.index import at_most
from ngjit.ir.linear import Index
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import require_items
from ngjit.rules.common.subscripts import narrowed
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.linalg.contraction import conjugated, contract
from ngjit.rules.shape.views import with_rank

# NumPy's answer for two arrays of three items has one of these lengths, whatever names the mode.
_MODES = {1: "valid", 3: "same", 5: "full"}


@rule(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    signal, kernel, mode = _operands(np.correlate, as_array(a), as_array(v), mode)
    if _is_no_longer(kernel, signal):
        return _slide(signal, conjugated(kernel), mode)
    if _is_no_longer(signal, kernel, by=1):
        return _slide(conjugated(kernel), signal, mode, is_reversed=True)
    return call_on_host(np.correlate, signal, kernel, mode)  # the data decides which is longer


@rule(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    signal, kernel, mode = _operands(np.convolve, with_rank(a, 1), with_rank(v, 1), mode)
    for long, short in ((signal, kernel), (kernel, signal)):
        if _is_no_longer(short, long):
            return _slide(long, short[::-1], mode)
    return call_on_host(np.convolve, signal, kernel, mode)


def _operands(
    function: Any, first: TracedArray, second: TracedArray, mode: Any
) -> tuple[TracedArray, TracedArray, str]:
    """Both arrays in the result's dtype, and the mode's name; or NumPy's error."""
    model = function(*(np.zeros((3,) * each.ndim, each.dtype) for each in (first, second)), mode)
    require_items([*first.extents, *second.extents], "an array argument cannot be empty")
    first, second = (viewable(converted(each, model.dtype)) for each in (first, second))
    return first, second, _MODES[model.size]


def _is_no_longer(first: TracedArray, second: TracedArray, by: int = 0) -> bool:
    """Is `first` sure to be no longer than `second`, with `by` items to spare?"""
    return at_most(first.extents[0] + by, second.extents[0])


def _slide(
    signal: TracedArray, kernel: TracedArray, mode: str, is_reversed: bool = False
) -> TracedArray:
    """The kernel's product with each window of the signal, which is at least as long."""
    (length,), (taps,), dtype = signal.extents, kernel.extents, signal.dtype
    overhangs: dict[str, tuple[Index, Index]] = {
        "valid": (0, 0),
        "same": (taps // 2, (taps - 1) // 2),
        "full": (taps - 1, taps - 1),
    }
    (before, after), whole = overhangs[mode], length - taps + 1
    result = new_array([before + whole + after], dtype)
    target = result[::-1] if is_reversed else result
    windows = signal.restrided(extents=[whole, taps], steps=signal.steps * 2)
    assign(narrowed(target, 0, before, whole), contract(windows, kernel, ([1], [0]), dtype))

    def partial(position: Index, signal_start: Index, kernel_start: Index, overlap: Index) -> None:
        pair = (
            narrowed(signal, 0, signal_start, overlap),
            narrowed(kernel, 0, kernel_start, overlap),
        )
        target.write([position], contract(*pair, ([0], [0]), dtype).read(()))

    # Padding with zeros would be simpler, but would spread an infinite tap where NumPy does not.
    if before != 0:
        with loop(before) as index:
            partial(index, 0, before - index, taps - before + index)
    if after != 0:
        with loop(after) as index:
            partial(before + whole + index, whole + index, 0, taps - 1 - index)
    return result
