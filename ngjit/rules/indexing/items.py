"""`array[key]` and `array[key] = value`: an item, a view, or a job for gather or scatter."""

from __future__ import annotations

import operator
from typing import Any

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray, TracedRecord
from ngjit.frontend.values.compound import with_fields
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.frontend.values.traced import Traced
from ngjit.ir.types import is_compound
from ngjit.rules.common.coercion import packed, source_for, store
from ngjit.rules.common.subscripts import is_integer, item_position, select, subarray
from ngjit.rules.indexing.gather import gathered, whole_mask
from ngjit.rules.indexing.scatter import scatter_selection


@rule(operator.getitem)
def getitem(array: Any, key: Any) -> Any:
    if not isinstance(array, Traced):
        return array[key]
    if isinstance(array, TracedScalar) and array.is_python:
        raise TypeError(f"{array.real_type.__name__!r} object is not subscriptable")
    with user_location():
        array = as_array(array)
        if (fields := _fields(array, key)) is not None:
            return fields if fields.ndim or type(array) is TracedArray else fields.only_item()
        position = item_position(array, key)
        if position is not None:
            return array.item_at(position)
        selection = select(array, key)
        if selection.picks:
            return gathered(selection)
        return copy_of(selection.view, array.dtype) if selection.copies else selection.view


@rule(operator.setitem)
def setitem(array: Any, key: Any, value: Any) -> None:
    if isinstance(array, TracedScalar):
        raise TypeError(f"{array.real_type.__name__!r} object does not support item assignment")
    if not isinstance(array, TracedArray):
        array[key] = value
        return
    array.prepare_write()
    with user_location():
        if (fields := _fields(array, key)) is not None:
            array, key = fields, ... if fields.ndim else ()
        position = item_position(array, key)
        if position is not None and is_compound(array.dtype):
            store(subarray(array, position), value)
            return
        if position is not None:
            array.write(position, packed(value, array.item_dtype))
            return
        selection = select(array, key)
        if selection.picks:
            values = source_for(value, array.dtype)
            if values.ndim > 1 and not isinstance(key, tuple) and whole_mask(selection) is not None:
                raise TypeError(
                    "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input, "
                    f"input has {values.ndim} dimensions"
                )
            scatter_selection(selection, values)
        else:
            store(selection.view, value)


def _fields(array: TracedArray, key: Any) -> TracedArray | None:
    """The view of the fields that the key names. A record's can be had by number too."""
    if isinstance(array, TracedRecord) and is_integer(key):
        key = (array.dtype.names or ())[key]
    return with_fields(array, key)


@rule(len)
def length(sized: Any) -> Any:
    if isinstance(sized, TracedArray) and sized.ndim:
        return as_python_int(sized.extents[0])
    return sized.size_() if isinstance(sized, Container) else len(sized)
