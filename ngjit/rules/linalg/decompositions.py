"""`eigh`, `svd`, `qr` and `lstsq`: what NumPy does around its calls of LAPACK."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, _linalg

from ngjit.frontend.recording.registry import apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import require_equal
from ngjit.ir.index import at_most, greatest, least
from ngjit.ir.types import FLOAT64
from ngjit.rules.common.items import select
from ngjit.rules.common.promotion import cast, converted
from ngjit.rules.common.subscripts import narrowed, with_axis, without_axis
from ngjit.rules.host import catalog
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.linalg import lapack
from ngjit.rules.linalg.stacks import is_numeric, is_square, may_be_equal, squared

_TRIANGLES = {"L": "lo", "U": "up"}


def _hermitian(function: Any, a: Any, triangle: Any) -> Any:
    a, routine = as_array(a), f"{function.__name__}_{_TRIANGLES.get(triangle)}"
    if not (is_square(a) and lapack.pays(routine, a)):
        return call_on_host(function, a, triangle)
    values, *vectors = lapack.call(routine, [squared(a)], "Eigenvalues did not converge")
    return _linalg.EighResult(values, *vectors) if vectors else values  # type: ignore[arg-type]


@rule(np.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    return _hermitian(np.linalg.eigh, a, UPLO)


@rule(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return _hermitian(np.linalg.eigvalsh, a, UPLO)


@rule(np.linalg.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    a, options = as_array(a), (bool(full_matrices), bool(compute_uv))
    routine = "svd" if not compute_uv else "svd_f" if full_matrices else "svd_s"
    if hermitian or not (is_numeric(a) and lapack.pays(routine, a)):
        return call_on_host(np.linalg.svd, a, *options, *[True] * bool(hermitian))
    results: Any = lapack.call(routine, [a], "SVD did not converge")
    return _linalg.SVDResult(*results) if compute_uv else results[0]


@rule(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)


@rule(np.linalg.qr)
def qr(a: Any, mode: Any = "reduced") -> Any:
    a = as_array(a)
    if not (mode in ("reduced", "complete", "r") and is_numeric(a) and lapack.pays("qr_r_raw", a)):
        return call_on_host(np.linalg.qr, a, mode)
    rows, columns = a.extents[-2:]
    is_complete = mode == "complete" and bool(as_python_int(rows - columns) > 0)
    factors = copy_of(a, lapack.in_double(a))
    (scales,) = lapack.call_in_double("qr_r_raw", [factors], None, writes_input=True)
    kept = narrowed(factors, a.ndim - 2, 0, rows if is_complete else least(rows, columns))
    r: Any = lapack.narrowed_like(apply_rule(np.triu, kept), a)
    if mode == "r":
        return r
    routine = "qr_complete" if is_complete else "qr_reduced"
    (q,) = lapack.call_in_double(routine, [factors, scales], None)
    return _linalg.QRResult(lapack.narrowed_like(q, a), r)  # type: ignore[arg-type]


def _is_system(a: TracedArray, b: TracedArray) -> bool:
    if not (is_numeric(a) and is_numeric(b, 1) and a.ndim == 2 and b.ndim <= 2):
        return False
    return may_be_equal(a.extents[0], b.extents[0]) and all(at_most(1, n) for n in b.extents[1:])


@rule(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = as_array(a), as_array(b)
    is_direct = _is_system(a, b) and lapack.pays("lstsq", a) and not np.ndim(rcond)
    if not (is_direct and (at_most(*a.extents) or catalog.takes_caution())):
        return call_on_host(np.linalg.lstsq, a, b, rcond)
    message, n = "Incompatible dimensions", a.extents[1]
    m = require_equal(a.extents[0], b.extents[0], lambda *_: LinAlgError(message))
    sides = with_axis(b, 1) if b.ndim == 1 else b
    if rcond is None:
        rcond = np.finfo(FLOAT64).eps * as_python_int(greatest(m, n))
    inputs = [
        converted(each.restrided(extents=[m, each.extents[1]]), lapack.in_double(a, b))
        for each in (a, sides)
    ]
    x, residuals, rank, values = lapack.call_in_double(
        "lstsq",
        [*inputs, as_array(cast(rcond, FLOAT64))],
        "SVD did not converge in Linear Least Squares",
    )
    if not at_most(1, m):  # LAPACK then leaves it as it is
        x = apply_rule(np.where, as_python_int(m) > 0, x, 0)
    width, found = sides.extents[1], rank.only_item()
    has_residuals = not at_most(m, n) and (found == as_python_int(n)) & (as_python_int(m - n) > 0)
    count = least(greatest(as_index(select(has_residuals, as_python_int(width), 0)), 0), width)
    x, residuals = without_axis(x, 1) if b.ndim == 1 else x, narrowed(residuals, 0, 0, count)
    x, residuals, values = (lapack.narrowed_like(each, a, b) for each in (x, residuals, values))
    return x, residuals, found, values
