"""Operations that NumPy lacks. Under `@ngjit` they compile; elsewhere they run as written here."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngjit import op_arguments as _checks
from ngjit import trees as _trees

__all__ = ["conv", "host_call", "map", "reduce", "reduce_window", "relu"]

_Parameters = ParamSpec("_Parameters")
_Array: TypeAlias = np.ndarray[Any, Any]
_PerAxis: TypeAlias = int | Sequence[int] | None
_Padding: TypeAlias = Sequence[tuple[int, int]] | None


def _dispatched(plain: Callable[_Parameters, Any]) -> Callable[_Parameters, Any]:
    """Hand the call to a traced argument if there is one, as NumPy's own functions do."""

    @functools.wraps(plain)
    def dispatch(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        for leaf in _trees.leaves((args, kwargs)):
            if type(leaf) is not leaf.__class__ and isinstance(leaf, _NUMBERS):
                return leaf.__array_function__(dispatch, (type(leaf),), args, kwargs)
        return plain(*args, **kwargs)

    return dispatch


# A traced value gives one of these as its `__class__`, though its type is another.
_NUMBERS: Any = (np.ndarray, np.generic, int, float, complex)


@_dispatched
def relu(x: Any) -> Any:
    """`x` where it is positive or NaN, and zero elsewhere, in the dtype of `x`."""
    x = np.asarray(x)
    _checks.require_real(x.dtype)
    zero = x.dtype.type(0)
    return np.where(x <= zero, zero, x)[()]


@_dispatched
def conv(
    x: Any,
    w: Any,
    strides: _PerAxis = None,
    padding: _Padding = None,
    dilation: _PerAxis = None,
    groups: int = 1,
) -> Any:
    """Cross-correlate `x`, as (batch, channels, ...), with `w`, as (out, in, ...).

    There are 1 to 3 spatial axes, each with a (below, above) pair of zeros in `padding`.
    """
    x, w = np.asarray(x), np.asarray(w)
    windows = _checks.conv_windows(x, w, strides, padding, dilation, groups)
    dtype, summed = _checks.conv_dtypes(x, w)
    patches = _patches(x.astype(summed), summed.type(0), windows)
    axes = ([1, *range(x.ndim, patches.ndim)], range(1, w.ndim))
    pairs = zip(np.split(patches, groups, axis=1), np.split(w.astype(summed), groups), strict=True)
    channels_last = np.concatenate([np.tensordot(*pair, axes) for pair in pairs], axis=-1)
    return np.moveaxis(channels_last, -1, 1).astype(dtype, order="C")


def _patches(array: _Array, fill: Any, windows: _checks.Windows) -> _Array:
    """The windows over the last axes of `array`, with the taps of each as further axes."""
    first = array.ndim - len(windows.window)
    shape, items, reaches, positions, taps = list(array.shape), [], [], [], []
    for axis, (size, stride, (below, above), spread, gap) in enumerate(
        zip(*windows, strict=True), first
    ):
        length = max((shape[axis] - 1) * spread + 1, 0)
        reach, padded = (size - 1) * gap + 1, below + length + above
        shape[axis] = max(padded, reach)  # room for one window, even if none is taken
        items.append(slice(below, below + length, spread))
        reaches.append(reach)
        positions.append(slice(0, max(padded - reach + 1, 0), stride))
        taps.append(slice(None, None, gap))
    canvas: Any = np.full(shape, fill, array.dtype)
    canvas[..., *items] = array
    slid: Any = sliding_window_view(canvas, tuple(reaches), tuple(range(first, array.ndim)))
    return np.asarray(slid[..., *positions, *taps])


@_dispatched
def map(fn: Callable[..., Any], *arrays: Any) -> Any:
    """`fn` of each item of the broadcast arrays. If it returns a tuple, so does this."""
    if not arrays:
        raise TypeError("map needs at least one array")
    operands = [np.asarray(array) for array in arrays]

    def apply(items: Sequence[_Array]) -> Any:
        pairs = zip(arrays, items, strict=True)
        return fn(*(array if _checks.is_python_number(array) else at[()] for array, at in pairs))

    with np.nditer([*operands, None], ["zerosize_ok"]) as walk:
        layout = walk.operands[-1]
        results = [apply(items[:-1]) for items in walk]
    # With no items, one call on ones shows the dtype.
    typed = results or [apply([np.ones((), operand.dtype) for operand in operands])]

    def collect(column: Sequence[Any]) -> Any:
        dtype = _checks.common_dtype(*builtins.map(_checks.require_scalar, column))
        out = np.empty_like(layout, dtype)
        out.ravel("K")[:] = column[: out.size]
        return out[()]

    if isinstance(typed[0], tuple):
        return tuple(collect(column) for column in zip(*typed, strict=True))
    return collect(typed)


def _fold_inputs(array: Any, init: Any) -> tuple[Sequence[_Array], list[Any]]:
    given, inits = _checks.fold_operands(array, init)
    pairs = [(np.asarray(each), start) for each, start in zip(given, inits, strict=True)]
    arrays = [each.astype(_checks.common_dtype(each, start)) for each, start in pairs]
    starts = [each.dtype.type(start) for each, start in zip(arrays, inits, strict=True)]
    return np.broadcast_arrays(*arrays), starts


def _fold(
    fn: Callable[..., Any], init: Any, arrays: Sequence[_Array], starts: list[Any], kept: int
) -> Any:
    """Fold all but the first `kept` axes, from left to right."""
    results = [np.empty(array.shape[:kept], array.dtype) for array in arrays]
    for position in np.ndindex(results[0].shape):
        totals = starts
        for items in zip(*(array[*position, ...].flat for array in arrays), strict=True):
            pairs = zip(_checks.fold_step(fn, init, totals, list(items)), arrays, strict=True)
            totals = [np.asarray(total).astype(array.dtype)[()] for total, array in pairs]
        for result, total in zip(results, totals, strict=True):
            result[position] = total
    return tuple(result[()] for result in results) if isinstance(init, tuple) else results[0][()]


@_dispatched
def reduce(
    fn: Callable[..., Any], array: Any, init: Any, axis: int | Sequence[int] | None = None
) -> Any:
    """Fold `axis` away with `fn(a, b)`, which must be associative, with `init` its identity.

    With tuples of arrays and of inits, `fn` takes two tuples and returns one.
    """
    arrays, starts = _fold_inputs(array, init)
    axes = _checks.folded_axes(axis, arrays[0].ndim)
    kept = [each for each in range(arrays[0].ndim) if each not in axes]
    return _fold(fn, init, [each.transpose(kept + axes) for each in arrays], starts, len(kept))


@_dispatched
def reduce_window(
    fn: Callable[..., Any],
    array: Any,
    init: Any,
    window: int | Sequence[int],
    strides: _PerAxis = None,
    padding: _Padding = None,
    base_dilation: _PerAxis = None,
    window_dilation: _PerAxis = None,
) -> Any:
    """`reduce` over each position of a window.

    Base dilation spreads the input, window dilation the taps; holes and padding hold `init`.
    """
    arrays, starts = _fold_inputs(array, init)
    rank = arrays[0].ndim
    windows = _checks.reduce_windows(rank, window, strides, padding, base_dilation, window_dilation)
    patches = [_patches(*pair, windows) for pair in zip(arrays, starts, strict=True)]
    return _fold(fn, init, patches, starts, rank)


@_dispatched
def host_call(fn: Callable[..., Any], *args: Any, like: Any = None) -> Any:
    """Run `fn(*args)` in Python at every call, on read-only copies of the arrays in `args`.

    `like` is an array or a scalar with the result's shape and dtype, a tuple of those, or None.
    """
    _checks.require_like(like)
    parts = _checks.paired_results(fn(*_checks.with_frozen_arrays(args)), like)
    rest = iter(parts)

    def conform(model: Any) -> Any:
        if model is None:
            return None
        return _checks.conformed(next(rest), type(model), np.result_type(model), np.shape(model))

    return _trees.map_leaves(conform, like)
