"""What NumPy's common host calls return, written down so that nothing need be tried out.

A rule has its function's signature. It gives None for a call that it does not cover, or that
is an error, and trials then tell the rest.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.linalg import _linalg  # the named tuples that its functions return

from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.shapes import kept_order
from ngjit.ir.index import at_most, least, upper_bound
from ngjit.ir.linear import Index, product
from ngjit.ir.types import INT64, DType, is_half, real_dtype
from ngjit.rules.common.layout import order_like
from ngjit.rules.host import catalog
from ngjit.rules.host.parts import Extent, Found, Fresh, Scalar

Rule = Callable[..., Any]
_RULES: dict[Any, Rule] = {}
_OPTIONS = (bool, int, float, str, type(None))


def written_forecast(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result with a `Part` for each leaf, or None if no rule covers this call."""
    rule = next((rule for known, rule in _RULES.items() if known is function), None)
    if rule is None:
        return None
    try:
        given = inspect.signature(rule).bind(*args, **kwargs).arguments
    except TypeError:
        return None
    are_covered = (
        _is_plain_array(value) if name in ("a", "b") else type(value) in _OPTIONS
        for name, value in given.items()
        if name != "kth"
    )
    return rule(*args, **kwargs) if all(are_covered) else None


def _is_plain_array(value: Any) -> bool:
    if not isinstance(value, TracedArray):
        return False
    return bool(value.ndim and value.dtype.isnative and not is_half(value.dtype))


def _rule(*functions: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _new(dtype: Any, *extents: Extent) -> Fresh | Scalar:
    """An array in C order; without extents, a scalar."""
    dtype = np.dtype(dtype)
    return (
        Fresh(dtype, extents, tuple(range(len(extents)))) if extents else Scalar(dtype.type, dtype)
    )


def _like(a: TracedArray, dtype: DType, extents: Sequence[Index]) -> Fresh:
    return Fresh(dtype, tuple(extents), tuple(order_like(a, "K")))


def _is_axis(a: TracedArray, axis: Any) -> bool:
    return type(axis) is int and -a.ndim <= axis < a.ndim


def _inexact(*arrays: TracedArray) -> DType:
    return np.result_type(*(a.dtype if a.dtype.kind in "fc" else float for a in arrays))


# Partitions.


@_rule(np.partition)
def _partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    return _like(a, a.dtype, a.extents) if _is_axis(a, axis) else None


@_rule(np.argpartition)
def _argpartition(a: Any, kth: Any, axis: Any = -1) -> Any:
    return _new(INT64, *a.extents) if _is_axis(a, axis) else None


# Fourier transforms.


def _transform(kind: str, a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
    if not _is_axis(a, axis) or (kind == "real" and a.dtype.kind == "c"):
        return None
    extents, dtype = list(a.extents), np.result_type(a.dtype, 1j)
    if n is None:
        n = 2 * (extents[axis] - 1) if kind == "to real" else extents[axis]
    if isinstance(n, str | float) or not at_most(1, n):
        return None
    extents[axis] = n // 2 + 1 if kind == "real" else n
    if kind == "to real":
        dtype = np.result_type(real_dtype(a.dtype), 1.0)
    return _like(a, dtype, extents)


def _transform_of_all_axes(a: Any, *, norm: Any = None) -> Any:
    return _transform("complex", a)


_rule(np.fft.fft, np.fft.ifft)(functools.partial(_transform, "complex"))
_rule(np.fft.rfft)(functools.partial(_transform, "real"))
_rule(np.fft.irfft)(functools.partial(_transform, "to real"))
_rule(np.fft.fftn, np.fft.ifftn)(_transform_of_all_axes)


@_rule(np.fft.fft2, np.fft.ifft2)
def _transform_of_two_axes(a: Any, *, norm: Any = None) -> Any:
    return _transform("complex", a) if a.ndim >= 2 else None


# Linear algebra. A stack of matrices keeps its own order, so only one in C order is covered.


def _is_matrices(a: TracedArray) -> bool:
    return a.ndim == 2 or (a.ndim > 2 and list(kept_order([a], a.ndim)) == list(range(a.ndim)))


def _is_square(a: TracedArray) -> bool:
    return _is_matrices(a) and a.extents[-1] == a.extents[-2]


@_rule(np.linalg.inv)
def _inverse(a: Any) -> Any:
    return _new(_inexact(a), *a.extents) if _is_square(a) else None


@_rule(np.linalg.cholesky)
def _cholesky(a: Any, /, *, upper: Any = False) -> Any:
    return _inverse(a)


@_rule(np.linalg.det)
def _determinant(a: Any) -> Any:
    return _new(_inexact(a), *a.extents[:-2]) if _is_square(a) else None


@_rule(np.linalg.slogdet)
def _log_determinant(a: Any) -> Any:
    if not _is_square(a):
        return None
    parts: Any = _determinant(a), _new(real_dtype(_inexact(a)), *a.extents[:-2])
    return _linalg.SlogdetResult(*parts)


@_rule(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    fits = _is_square(a) and a.ndim == 2 and b.ndim <= 2 and b.extents[0] == a.extents[0]
    return _new(_inexact(a, b), *b.extents) if fits else None


@_rule(np.linalg.eigvalsh)
def _real_eigenvalues(a: Any, UPLO: Any = "L") -> Any:
    return _new(real_dtype(_inexact(a)), *a.extents[:-1]) if _is_square(a) else None


@_rule(np.linalg.eigh)
def _eigh(a: Any, UPLO: Any = "L") -> Any:
    return _linalg.EighResult(_real_eigenvalues(a), _inverse(a)) if _is_square(a) else None


@_rule(np.linalg.svd)
def _svd(a: Any, full_matrices: Any = True, compute_uv: Any = True) -> Any:
    if not _is_matrices(a):
        return None
    (*stack, rows, columns), dtype = a.extents, _inexact(a)
    count = least(rows, columns)
    values = _new(real_dtype(dtype), *stack, count)
    left = _new(dtype, *stack, rows, rows if full_matrices else count)
    right = _new(dtype, *stack, columns if full_matrices else count, columns)
    parts: Any = left, values, right
    return _linalg.SVDResult(*parts) if compute_uv else values


@_rule(np.linalg.lstsq)
def _least_squares(a: Any, b: Any, rcond: Any = None) -> Any:
    """There are residuals only if the matrix is tall and, which the data decides, of full rank."""
    if a.ndim != 2 or b.ndim > 2 or b.extents[0] != a.extents[0]:
        return None
    (rows, columns), dtype = a.extents, _inexact(a, b)
    most = upper_bound(product(b.extents[1:]))
    if not at_most(rows, columns) and not catalog.takes_caution():
        return None
    residuals = _new(real_dtype(dtype), 0 if at_most(rows, columns) else Found(most))
    values = _new(real_dtype(dtype), least(rows, columns))
    return _new(dtype, columns, *b.extents[1:]), residuals, _new(np.int32), values
