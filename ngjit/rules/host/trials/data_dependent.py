"""Functions whose result is real or complex as the data falls, which trials may miss."""

from __future__ import annotations

import functools
import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from ngjit.frontend.values.traced import Traced
from ngjit.ir.types import DType, real_dtype
from ngjit.quiet import warnings_ignored
from ngjit.rules.common.promotion import stand_in
from ngjit.rules.host import catalog
from ngjit.rules.host.parts import Fresh, OneOf, Passed, Scalar, ViewOf
from ngjit.rules.host.trials.probing import Request
from ngjit.trees import leaves, map_leaves, with_leaves

_EIGENVALUES = (np.linalg.eig, np.linalg.eigvals, np.roots, np.polynomial.polynomial.polyroots)
# Their result has the precision that the trials show, and is real if the data allows.
_MATRIX_FUNCTIONS = (
    *(f"scipy.linalg.{name}" for name in ("sqrtm", "logm", "fractional_matrix_power", "funm")),
    *("scipy.linalg.signm", "np.poly"),
)
_EMATH = tuple(getattr(np.emath, name) for name in np.emath.__all__)
_EITHER_SIDE = (1, -2)  # of the domain in which each of those is real


def with_other_dtypes(request: Request, found: Any) -> Any:
    """The forecast that the trials gave, with an alternative for each dtype that data can give."""
    alternatives = list(found.alternatives) if isinstance(found, OneOf) else [found]
    if request.function is np.real_if_close and isinstance(found, ViewOf):
        alternatives.append(Passed(0))
    for other in _retypings(request, alternatives[0]):
        if all(_dtypes(other) != _dtypes(each) for each in alternatives):
            alternatives.append(other)
    return OneOf(tuple(alternatives)) if alternatives[1:] else found


def _retypings(request: Request, usual: Any) -> list[Any]:
    def retyped(forecast: Any, dtype: DType) -> Any:
        return map_leaves(functools.partial(_retyped, dtype), forecast)

    name = catalog.describe(request.function)
    if name in _MATRIX_FUNCTIONS and isinstance(usual, Fresh):
        return [retyped(usual, dtype) for dtype in _real_and_complex(usual.dtype, request)]
    if name == "scipy.linalg.eig" and type(usual) is tuple:  # its eigenvalues are always complex
        dtypes = _real_and_complex(usual[1].dtype, request)
        return [(usual[0], *retyped(usual[1:], dtype)) for dtype in dtypes]
    return [retyped(usual, dtype) for dtype in _possible_dtypes(request)]


def _real_and_complex(dtype: DType, request: Request) -> list[DType]:
    """`np.poly` is real for any real argument."""
    is_real = request.function is np.poly and all(x.dtype.kind != "c" for x in request.arrays)
    return (
        [] if is_real or dtype.kind not in "fc" else [real_dtype(dtype), np.result_type(dtype, 1j)]
    )


def _dtypes(forecast: Any) -> list[Any]:
    return [getattr(part, "dtype", None) for part in leaves(forecast)]


def _retyped(dtype: DType, part: Any) -> Any:
    if isinstance(part, Scalar):
        return Scalar(dtype.type, dtype)
    return replace(part, dtype=dtype) if isinstance(part, Fresh) else part


def _possible_dtypes(request: Request) -> list[DType]:
    function, operands = request.function, request.leaves
    if any(function is each for each in _EIGENVALUES):
        given = np.result_type(*map(stand_in, operands))
        inexact = given if given.kind in "fc" else np.dtype(float)
        of_no_roots = [np.dtype(float)] if function is np.roots else []
        return [inexact, np.result_type(inexact, 1j), *of_no_roots]
    if not any(function is each for each in _EMATH):
        return []
    dtypes = []
    for values in itertools.product(*map(_samples, operands)):
        args, kwargs = with_leaves((request.args, request.kwargs), values)
        with warnings_ignored(), np.errstate(all="ignore"):
            dtypes.append(function(*args, **kwargs).dtype)
    return dtypes


def _samples(operand: Any) -> list[Any]:
    if not isinstance(operand, Traced):
        return [operand]
    items = np.array(_EITHER_SIDE).astype(operand.dtype)
    return [
        np.array([each])
        if operand.ndim
        else each
        if isinstance(operand, np.ndarray)
        else operand.real_type(each)
        for each in items
    ]
