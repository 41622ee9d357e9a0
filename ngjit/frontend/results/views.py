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
    owner = base if base.base is None else base.base
    if type(owner) is np.ndarray and owner.flags.forc and writeable <= owner.flags.writeable:
        start = base.ctypes.data + offset - owner.ctypes.data
        return view_within(dtype, writeable, owner, start, *layout)
    interface = {
        "data": (base.ctypes.data + offset, not writeable),
        "shape": shape,
        "strides": strides,
        "typestr": f"|V{dtype.itemsize}",
        "version": 3,
    }
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, base=base)).view(dtype)


def view_within(dtype: DType, writeable: bool, base: Array, offset: int, *layout: int) -> Array:
    """`view_of`, much faster, for a gapless base that holds the whole view."""
    shape, strides = layout[: len(layout) // 2], layout[len(layout) // 2 :]
    if not base.flags.forc:  # NumPy takes no other order for a buffer
        base = base.ravel("K")
    if 0 in shape:
        return base.reshape(-1, order="A")[:0].view(np.uint8).view(dtype).reshape(shape)
    view = np.ndarray(shape, dtype, base, offset, strides)
    if not writeable:
        view.flags.writeable = False
    return view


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
