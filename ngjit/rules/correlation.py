"""`np.correlate` and `np.convolve`, as contractions of sliding windows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.ir.control import loop
from ngjit.ir.index import Index, at_most
from ngjit.rules.contraction import conjugated, contract, converted
from ngjit.rules.reducing import require_items
from ngjit.rules.subscripts import narrowed
from ngjit.trace.array import TracedArray
from ngjit.trace.constants import constant_index
from ngjit.trace.operands import as_array
from ngjit.trace.primitives import assign, viewable
from ngjit.trace.registry import rule
from ngjit.trace.storage import new_array

# NumPy's answer for two arrays of three items has one of these lengths, whatever names the mode.
_MODES = {1: "valid", 3: "same", 5: "full"}


@rule(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> TracedArray:
    signal, kernel, mode = _operands(np.correlate, as_array(a), as_array(v), mode)
    if _is_no_longer(kernel, signal):
        return _slide(signal, conjugated(kernel), mode)
    return _slide(conjugated(kernel), signal, mode, is_reversed=True)


@rule(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> TracedArray:
    vectors = [each if each.ndim else each[None] for each in (as_array(a), as_array(v))]
    signal, kernel, mode = _operands(np.convolve, vectors[0], vectors[1], mode)
    if not _is_no_longer(kernel, signal):
        signal, kernel = kernel, signal
    return _slide(signal, kernel[::-1], mode)


def _operands(
    function: Any, first: TracedArray, second: TracedArray, mode: Any
) -> tuple[TracedArray, TracedArray, str]:
    """Both arrays in the result's dtype, and the mode's name; or NumPy's error."""
    model = function(*(np.zeros((3,) * each.ndim, each.dtype) for each in (first, second)), mode)
    require_items([*first.extents, *second.extents], "an array argument cannot be empty")
    first, second = (viewable(converted(each, model.dtype)) for each in (first, second))
    return first, second, _MODES[model.size]


def _is_no_longer(first: TracedArray, second: TracedArray) -> bool:
    excess, purpose = first.extents[0] - second.extents[0], "Which array is the longer"
    return at_most(excess, 0) or (not at_most(1, excess) and constant_index(excess, purpose) <= 0)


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
