"""What runs at each call to make a returned view, or the array that control flow chose."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.ir.types import DType

Array = np.ndarray[Any, Any]


def view_of(dtype: DType, writeable: bool, base: Array, offset: int, *layout: int) -> Array:
    """A view that starts `offset` bytes after `base`, with a shape and strides."""
    shape, strides = layout[: len(layout) // 2], layout[len(layout) // 2 :]
    writeable = writeable and base.flags.writeable
    owner: Any = base if base.base is None else base.base
    is_buffer = type(owner) is np.ndarray and owner.flags.forc and 0 not in shape
    if is_buffer and writeable <= owner.flags.writeable:
        start = base.ctypes.data + offset - owner.ctypes.data
        view = np.ndarray(shape, dtype, owner, start, strides)
        view.flags.writeable = writeable
        return view
    interface = {
        "data": (base.ctypes.data + offset, not writeable),
        "shape": shape,
        "strides": strides,
        "typestr": f"|V{dtype.itemsize}",
        "version": 3,
    }
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, base=base)).view(dtype)


def as_memmap(view: Array, base: Array) -> Array:
    mapped = view.view(np.memmap)
    mapped.__array_finalize__(base)
    return mapped


def compacted(view: Array) -> Array:
    return view.copy(order="K")


def chosen_array(dtype: DType, starts: Sequence[int], choice: int, *parts: Any) -> Any:
    """The copy, or the view of whichever known array control flow chose."""
    if choice == 0:
        return parts[0]
    base, (offset, *layout) = parts[choice], parts[1 + len(starts) :]
    view = view_of(dtype, True, base, offset - starts[choice - 1], *layout)
    return base if _layout(view) == _layout(base) else view


def _layout(array: Array) -> tuple[Any, ...]:
    steps = [step for step, extent in zip(array.strides, array.shape, strict=True) if extent > 1]
    return array.ctypes.data, array.dtype, array.shape, steps


def either(is_first: bool, first: Any, second: Any) -> Any:
    return first if is_first else second


def built_if(build: Callable[..., Any], exists: bool, *parts: Any) -> Any:
    return build(*parts) if exists else None
