"""Positions counted through an array in C order: `ndarray.flat` and `np.unravel_index`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.control.sequences import Axis, Counted, CountedIterator, item_at
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import checked_position
from ngjit.frontend.recording.registry import apply_rule, property_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.ir.index import greatest, lower_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.types import INT64
from ngjit.rules.common.coercion import source_for
from ngjit.rules.common.layout import as_shape, plain_order
from ngjit.rules.common.reducing import give, require
from ngjit.rules.common.subscripts import is_integer
from ngjit.rules.creation.ranges import counting
from ngjit.rules.elementwise.ufuncs import require_cast
from ngjit.rules.shape.reshaping import flat_items, flat_view, flatten


def _unravelled(flat: Any, shape: Sequence[Index]) -> tuple[Any, ...]:
    """The position on each axis, for a number or an array of numbers that are in range."""
    inner = []
    for extent in reversed(shape[1:]):
        flat, position = divmod(flat, as_python_int(greatest(extent, 1)))
        inner.append(position)
    return (flat, *reversed(inner))[: len(shape)]


@rule(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    flat, extents = as_array(indices), as_shape(shape)
    require_cast(flat.dtype, INT64, "same_kind")
    if flat.ndim and not extents:
        raise ValueError("multiple indices are not supported for 0d arrays")
    axes, wide = plain_order(order, len(extents)), copy_of(flat, INT64, range(flat.ndim))
    is_inside = (wide >= 0) & (wide < as_python_int(product(extents)))
    require(is_inside, lambda: ValueError("index is out of bounds for an array of this shape"))
    positions = _unravelled(wide, [extents[axis] for axis in axes])
    return tuple(give(positions[axis]) for axis in axes)


@property_rule("flat")
class FlatIterator(CountedIterator):
    """`ndarray.flat`: it can be looped over, and subscripted for reading and writing."""

    stands_for = np.flatiter

    def __init__(self, a: Any) -> None:
        array = self._array = as_array(a)
        axes = [Axis(extent) for extent in array.extents]
        line = flat_view(array)
        if line is not None:  # one loop, which `zip` can pair with others
            array, axes = line, [Axis(line.extents[0])]
        super().__init__(Counted(axes, lambda *at: item_at(array, *at)), np.flatiter)

    def __len__(self) -> int:
        return constant_index(product(self._array.extents), "The size of this array")

    def copy(self) -> TracedArray:
        return flatten(self._array)

    def array_(self) -> Any:
        return apply_rule(np.ravel, self._array)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise UnsupportedError("Using .flat as an array is not supported.", "Use .ravel().")

    def _position(self, key: Any) -> tuple[Any, ...]:
        def error(index: int, size: int) -> IndexError:
            return IndexError(f"index {index} is out of bounds for size {size}")

        flat = checked_position(as_index(key), product(self._array.extents), error)
        return _unravelled(as_python_int(flat), self._array.extents)

    def __getitem__(self, key: Any) -> Any:
        if is_integer(key):
            return self._array[self._position(key)]
        return flat_items(self._array)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        array = self._array
        if is_integer(key):
            array[self._position(key)] = value
            return
        array.prepare_write("underlying array")
        line, values = flat_view(array), source_for(value, array.dtype)
        count = product(values.extents)
        if lower_bound(count) < 1 and not constant_index(count, "The number of values"):
            return
        flat = counting([product(array.extents)], 0, INT64)[key]
        if values.ndim:
            values = _cycled(flat_items(values), flat.extents)
        if line is None:
            array[_unravelled(flat, array.extents)] = as_array(values)
        else:
            line[key] = as_array(values)


def _comparison(relation: Any) -> Any:
    return lambda flat, other: relation(flat.array_(), other)


for _name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
    setattr(FlatIterator, _name, _comparison(getattr(operator, _name)))


def _cycled(items: TracedArray, shape: Sequence[Index]) -> Any:
    """An array of this shape, which repeats the items, or leaves out those that are too many."""
    if items.extents == tuple(shape):
        return items
    ordinals = counting([product(shape)], 0, INT64) % items.size
    return items[ordinals].reshape(tuple(map(as_python_int, shape)))
