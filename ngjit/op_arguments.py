"""The argument checks and result types of `ngjit.ops`, shared by its plain and traced forms."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ngjit.trees import leaves, map_leaves

MAX_SPATIAL_AXES = 3


class Windows(NamedTuple):
    """How windows move over some axes; each field has an entry per axis."""

    window: tuple[int, ...]
    strides: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]
    base_dilation: tuple[int, ...]
    window_dilation: tuple[int, ...]


def _per_axis(name: str, given: Any, rank: int) -> tuple[int, ...]:
    if given is None:
        return (1,) * rank
    is_single = isinstance(given, int | np.integer)
    numbers = tuple(map(operator.index, [given] * rank if is_single else given))
    if len(numbers) != rank or min(numbers, default=1) < 1:
        raise ValueError(f"{name} must be {rank} positive integers, not {numbers}")
    return numbers


def _padding(given: Any, rank: int) -> tuple[tuple[int, int], ...]:
    if given is None:
        return ((0, 0),) * rank
    error = ValueError(f"padding must be {rank} (below, above) pairs of non-negative integers")
    if not np.iterable(given) or not all(np.iterable(pair) and len([*pair]) == 2 for pair in given):
        raise error
    pairs = tuple((operator.index(below), operator.index(above)) for below, above in given)
    if len(pairs) != rank or any(min(pair) < 0 for pair in pairs):
        raise error
    return pairs


def reduce_windows(
    rank: int, window: Any, strides: Any, padding: Any, base_dilation: Any, window_dilation: Any
) -> Windows:
    return Windows(
        _per_axis("window", window, rank),
        _per_axis("strides", strides, rank),
        _padding(padding, rank),
        _per_axis("base_dilation", base_dilation, rank),
        _per_axis("window_dilation", window_dilation, rank),
    )


def conv_windows(x: Any, w: Any, strides: Any, padding: Any, dilation: Any, groups: int) -> Windows:
    rank = x.ndim - 2
    if w.ndim != x.ndim or not 1 <= rank <= MAX_SPATIAL_AXES:
        raise ValueError(
            "conv needs x as (batch, channels, ...) and w as (out, in, ...), with the same 1 to "
            f"{MAX_SPATIAL_AXES} spatial axes; x has {x.ndim} axes and w has {w.ndim}"
        )
    channels, outputs, inputs = map(operator.index, (x.shape[1], *w.shape[:2]))
    if groups < 1 or outputs % groups or channels != inputs * groups:
        raise ValueError(
            f"conv cannot split {channels} channels and {outputs} filters of {inputs} channels "
            f"each into {groups} groups"
        )
    return Windows(
        _per_axis("the spatial shape of w", w.shape[2:], rank),
        _per_axis("strides", strides, rank),
        _padding(padding, rank),
        (1,) * rank,
        _per_axis("dilation", dilation, rank),
    )


def _is_short_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name in ("float16", "bfloat16")


def conv_dtypes(x: Any, w: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The dtype of the result, and that in which it is summed."""
    dtype = np.result_type(x.dtype, w.dtype)
    return dtype, np.dtype(np.float32) if _is_short_float(dtype) else dtype


def require_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise TypeError("relu is not defined for complex numbers")


def is_python_number(value: Any) -> bool:
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


def common_dtype(*values: Any) -> np.dtype[Any]:
    """`np.result_type` from types alone, under which a Python float leaves bfloat16 as it is."""
    dtypes = {value.dtype for value in values if not is_python_number(value)}
    weak = {value.__class__ for value in values if is_python_number(value)}
    if any(map(_is_short_float, dtypes)):
        weak -= {int, float}
    return np.result_type(*dtypes, *(type_() for type_ in weak))


def fold_operands(array: Any, init: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The arrays and the inits of a reduction, as tuples of one length."""
    if not isinstance(init, tuple):
        array, init = (array,), (init,)
    if not (isinstance(array, tuple) and len(array) == len(init) > 0):
        raise ValueError("a tuple of inits needs a tuple of as many arrays")
    if not all(is_python_number(each) or getattr(each, "ndim", None) == 0 for each in init):
        raise ValueError("init must be a scalar, or a tuple of scalars")
    return array, init


def fold_step(call: Any, init: Any, left: list[Any], right: list[Any]) -> tuple[Any, ...]:
    """Apply a reduction's function, which deals in tuples if `init` is one."""
    if not isinstance(init, tuple):
        return (require_scalar(call(*left, *right)),)
    totals = call(tuple(left), tuple(right))
    if not isinstance(totals, tuple) or len(totals) != len(init):
        raise TypeError(f"the function must return a tuple of {len(init)} scalars")
    return tuple(map(require_scalar, totals))


def require_scalar(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | np.generic)
    if not (is_python_number(value) or (is_array and value.ndim == 0)):
        raise TypeError(f"the function must return scalars, not {value.__class__.__name__}")
    return value


def folded_axes(axis: Any, ndim: int) -> list[int]:
    axes = range(ndim) if axis is None else axis if np.iterable(axis) else [axis]
    return sorted(normalize_axis_tuple([operator.index(each) for each in axes], ndim))


def require_like(like: Any) -> None:
    if isinstance(like, tuple):
        for each in like:
            require_like(each)
    elif not (like is None or is_python_number(like) or isinstance(like, np.ndarray | np.generic)):
        raise TypeError("like must be an array, a scalar, None, or a tuple of these")


def conformed(result: Any, type_: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    """A copy of a host function's result as the array or scalar that `like` promised."""
    value = result if is_python_number(result) else np.asarray(result)
    if np.shape(value) != shape:
        raise ValueError(f"host_call got a result of shape {np.shape(value)}, but like has {shape}")
    if value.__class__ is np.ndarray and not np.can_cast(value.dtype, dtype):
        raise TypeError(f"host_call got a result of dtype {value.dtype}, but like has {dtype}")
    if is_python_number(value) and common_dtype(value, dtype.type(0)) != dtype:
        raise TypeError(f"host_call got a {type(value).__name__}, but like has dtype {dtype}")
    array = np.array(value, dtype, order="C")
    return array if issubclass(type_, np.ndarray) else type_(array[()])


def paired_results(result: Any, like: Any) -> list[Any]:
    """The parts of a host function's result, one for each array or scalar in `like`."""
    if like is None:
        if result is not None:
            raise TypeError("host_call got a result, but no like= to give its shape and dtype")
        return []
    if not isinstance(like, tuple):
        return [result]
    if not isinstance(result, tuple | list) or len(result) != len(like):
        raise ValueError(f"host_call expected a tuple of {len(like)} results, as like has")
    return [part for pair in zip(result, like, strict=True) for part in paired_results(*pair)]


def with_frozen_arrays(args: Sequence[Any]) -> list[Any]:
    """The arguments with read-only copies for arrays; one that holds no array is left as it is."""

    def freeze(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray):
            leaf = np.array(leaf, order="K")
            leaf.flags.writeable = False
        return leaf

    def holds_arrays(tree: Any) -> bool:
        return any(isinstance(leaf, np.ndarray) for leaf in leaves(tree))

    return [map_leaves(freeze, each) if holds_arrays(each) else each for each in args]
