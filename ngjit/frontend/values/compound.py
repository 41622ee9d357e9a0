"""Arrays of records and of strings, seen through strided views of their numbers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ngjit.frontend.values.array import TracedArray
from ngjit.ir.types import code_unit, is_compound, refusal_of


def field_of(array: TracedArray, name: str) -> TracedArray:
    """The axes of a field that is an array follow those of the records."""
    fields: Any = array.dtype.fields
    dtype, offset, *_ = fields[name]
    inner = np.empty((), dtype)
    return array.restrided(
        dtype=dtype.base,
        extents=[*array.extents, *inner.shape],
        steps=[*array.steps, *inner.strides],
        offset=array.offset + offset,
    )


def with_fields(array: TracedArray, key: Any) -> TracedArray | None:
    """`array[key]`, if the key names a field or lists several."""
    names = key if type(key) is list else [key]
    if not (array.dtype.names and names and all(isinstance(each, str) for each in names)):
        return None
    model = np.empty(0, array.dtype)[key]  # for NumPy's errors too
    return array.restrided(dtype=model.dtype) if names is key else field_of(array, key)


def code_units(strings: TracedArray) -> TracedArray:
    """With one more axis. A string that is shorter than its dtype ends in zeros."""
    unit = code_unit(strings.dtype)
    return strings.restrided(
        dtype=unit,
        extents=[*strings.extents, strings.itemsize // unit.itemsize],
        steps=[*strings.steps, unit.itemsize],
    )


def matched_numbers(
    target: TracedArray, source: TracedArray
) -> Iterator[tuple[TracedArray, TracedArray | None]]:
    """The assignments of numbers that make up `target[...] = source`. None stands for zeros."""
    targets, sources = target.dtype.names, source.dtype.names
    if targets or sources:
        np.empty(0, source.dtype).astype(target.dtype)  # for NumPy's errors
        for at in range(len(targets or sources or ())):  # by position, whatever the names
            into = field_of(target, targets[at]) if targets else target
            field = field_of(source, sources[at]) if sources else source
            inner, given = into.extents[target.ndim :], field.extents[source.ndim :]
            if given not in ((), inner):
                raise refusal_of(source.dtype)
            field = field[(..., *[None] * len(inner))] if inner and not given else field
            yield from matched_numbers(into, field)
    elif not (is_compound(target.dtype) or is_compound(source.dtype)):
        yield target, source
    elif target.dtype.kind == source.dtype.kind:
        into, units = code_units(target), code_units(source)
        width = min(into.shape[-1], units.shape[-1])
        yield into[..., :width], units[..., :width]
        yield into[..., width:], None
    else:
        raise refusal_of(target.dtype if is_compound(target.dtype) else source.dtype)
