"""What an array says about itself: its shape, strides, flags and type."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.registry import property_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.scalar import as_python_int
from ngjit.frontend.values.shapes import broadcast_shape
from ngjit.rules.common.layout import as_sequence, as_shape, constant_shape, is_contiguous
from ngjit.rules.common.promotion import stand_in


@rule(np.ndim)
def ndim(a: Any) -> int:
    return as_value(a).ndim


@rule(np.shape)
@property_rule("shape")
def shape(a: Any) -> tuple[Any, ...]:
    return tuple(map(as_python_int, as_value(a).extents))


@rule(np.size)
@property_rule("size")
def size(a: Any, axis: Any = None) -> Any:
    array = as_array(a)
    if axis is None:
        return array.size
    return array.transposed(normalize_axis_tuple(as_sequence(axis), array.ndim)).size


@rule(np.broadcast_shapes)
def broadcast_shapes(*args: Any) -> tuple[Any, ...]:
    return tuple(map(as_python_int, broadcast_shape(*map(as_shape, args))))


@property_rule("nbytes")
def nbytes(a: Any) -> Any:
    return size(a) * a.itemsize


@property_rule("device")
def device(a: Any) -> str:
    return "cpu"


@property_rule("strides")
def strides(a: Any) -> tuple[int, ...]:
    """NumPy leaves the stride of an axis of length one open; here it continues the next axis."""
    array = as_array(a)
    found, spanned = [], array.itemsize
    for extent, step in zip(constant_shape(array)[::-1], array.steps[::-1], strict=True):
        found.append(spanned if extent == 1 else constant_index(step, "A stride"))
        spanned = found[-1] * extent
    return tuple(found[::-1])


@property_rule("flags")
class Flags:
    """`ndarray.flags`, for reading."""

    _KEYS = {  # noqa: RUF012
        **dict.fromkeys(("C", "C_CONTIGUOUS", "CONTIGUOUS"), "c_contiguous"),
        **dict.fromkeys(("F", "F_CONTIGUOUS", "FORTRAN"), "f_contiguous"),
        **dict.fromkeys(("W", "WRITEABLE"), "writeable"),
        **{"FORC": "forc", "FNC": "fnc"},
    }
    _array: TracedArray

    def __init__(self, a: Any) -> None:
        vars(self)["_array"] = as_array(a)

    def __getitem__(self, key: str) -> bool:
        array, name = self._array, self._KEYS.get(key)
        if name is None:
            np.empty(0).flags[key]  # type: ignore[index]  # NumPy's error, if there is no such flag
            raise UnsupportedError(
                f"The flag {key} of an array is not supported.",
                "Only the flags for contiguity and `writeable` can be read.",
            )
        if name == "writeable":
            return array.writeable
        strides(array)  # with a constant layout, what cannot be proved is false
        is_c, is_fortran = is_contiguous(array, "C"), is_contiguous(array, "F")
        return {
            "c_contiguous": is_c,
            "f_contiguous": is_fortran,
            "forc": is_c or is_fortran,
            "fnc": is_fortran and not is_c,
        }[name]

    def __getattr__(self, name: str) -> bool:
        getattr(type(np.empty(0).flags), name)
        return self[name.upper()]

    def __setitem__(self, key: str, value: Any) -> NoReturn:
        raise UnsupportedError(
            "Setting a flag of an array is not supported.", "Set it on the function's result."
        )

    __setattr__ = __setitem__


@rule(np.isfortran)
def isfortran(a: Any) -> bool:
    return Flags(a).fnc


def _type_query(function: Any) -> None:
    """These look only at types, so NumPy can answer for stand-ins."""

    def replaced(value: Any) -> Any:
        return list(map(replaced, value)) if isinstance(value, list) else stand_in(value)

    @rule(function)
    def query(*arguments: Any, **keywords: Any) -> Any:
        named = {name: replaced(value) for name, value in keywords.items()}
        return function(*map(replaced, arguments), **named)


_TYPE_QUERIES: tuple[Any, ...] = (
    *(np.result_type, np.can_cast, np.common_type, np.finfo, np.iinfo),
    *(np.iscomplexobj, np.isrealobj, np.issubdtype, np.isdtype, np.promote_types),
)
for _query in _TYPE_QUERIES:
    _type_query(_query)
