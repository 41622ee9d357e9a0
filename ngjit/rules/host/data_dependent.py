"""NumPy's functions whose result is real or complex as the data falls, which trials may miss."""

from __future__ import annotations

import functools
import itertools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ngjit.frontend.values.traced import Traced
from ngjit.ir.types import DType
from ngjit.rules.common.promotion import stand_in
from ngjit.rules.host.parts import Fresh, OneOf, Passed, Scalar, ViewOf
from ngjit.rules.host.probing import Request
from ngjit.trees import leaves, map_leaves, with_leaves

_EIGENVALUES = (np.linalg.eig, np.linalg.eigvals, np.roots, np.polynomial.polynomial.polyroots)
_EMATH = tuple(getattr(np.emath, name) for name in np.emath.__all__)
_EITHER_SIDE = (1, -2)  # of the domain in which each of those is real


def with_other_dtypes(request: Request, found: Any) -> Any:
    """The forecast that the trials gave, with an alternative for each dtype that data can give."""
    alternatives = list(found.alternatives) if isinstance(found, OneOf) else [found]
    if request.function is np.real_if_close and isinstance(found, ViewOf):
        alternatives.append(Passed(0))
    for dtype in _possible_dtypes(request):
        other = map_leaves(functools.partial(_retyped, dtype), alternatives[0])
        if all(_dtypes(other) != _dtypes(each) for each in alternatives):
            alternatives.append(other)
    return OneOf(tuple(alternatives)) if alternatives[1:] else found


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
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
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
