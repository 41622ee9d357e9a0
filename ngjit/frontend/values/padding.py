"""Keeping it hidden that general code pads the rows of new arrays.

NumPy's arrays have no such gaps. So wherever a stride could be seen, or decides between a view and
a copy, the sizes behind it become exact again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ngjit.frontend.recording.constants import require_exact_sizes
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.shapes import typical
from ngjit.ir.linear import Index, values_in


def _make_exact(indices: Iterable[Index]) -> None:
    for index in indices:
        require_exact_sizes(values_in(index))


def _related(buffer: Buffer) -> list[Buffer]:
    """The buffer, and all whose memory it may share under NumPy."""
    found = [buffer]
    for each in found:
        originals = [] if each.stands_for is None else [each.stands_for.buffer]
        found += [x for x in dict.fromkeys([*each.may_be, *originals]) if x not in found]
    return found


def require_true_steps(array: TracedArray) -> None:
    """Trace again if a varying size has padded the array's buffer."""
    related = _related(array.buffer)
    _make_exact(extent for each in related for extent, _ in each.padding)
    if any(each.may_be for each in related):  # it may be one from an arm, of which none is kept
        current_graph().sizes.make_bounded_exact()


def require_exact_layout(array: TracedArray) -> None:
    """Trace again until no varying size has a part in the array's shape and strides."""
    require_true_steps(array)
    _make_exact((*array.extents, *array.steps))


def _is_dense_in_numpy(array: TracedArray) -> bool:
    """Is padding all that lies between its items?"""
    span: Index = array.itemsize
    axes = [axis for axis in zip(array.extents, array.steps, strict=True) if axis[0] != 1]
    for extent, step in sorted(axes, key=lambda axis: typical(axis[1])):
        if step != span:
            return False
        span = step * array.buffer.padding.get((extent, step), extent)
    return True


def require_dense_or_exact(array: TracedArray) -> None:
    """For an array that is about to be replaced by a gapless copy."""
    if not _is_dense_in_numpy(array):
        require_exact_layout(array)


def require_returnable(groups: dict[Buffer, list[TracedArray]]) -> None:
    """Results may be copied to lose their padding. That must not change strides or sharing."""
    counts = Counter(each for buffer in groups for each in _related(buffer))
    for each in counts:
        if each.stands_for is not None and counts[each.stands_for.buffer] > 1:
            require_exact_layout(each.stands_for)
    for buffer, (first, *others) in groups.items():
        is_shared = others or any(counts[each] > 1 and each.padding for each in _related(buffer))
        # Exact code, too, makes a gapless copy of an array that control flow chose.
        if is_shared or not (buffer.may_be or _is_dense_in_numpy(first)):
            require_true_steps(first)
