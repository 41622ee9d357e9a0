"""SciPy's solvers for a small matrix that is triangular, or is given by its Cholesky factor."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.frontend.recording.registry import named_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import parts
from ngjit.ir.index import index_val
from ngjit.ir.types import INT64
from ngjit.library import matrices
from ngjit.rules.common.algorithms import has_room
from ngjit.rules.common.reducing import require
from ngjit.rules.common.subscripts import with_axis, without_axis
from ngjit.rules.linalg.stacks import for_each_matrix, result_dtype

# Up to these many rows the loops beat SciPy, whose checks take tens of microseconds.
MAX_ROWS_FOR_VECTOR, MAX_ROWS_FOR_MATRIX = 128, 16
_TRANSPOSITIONS = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


def _is_small_system(a: TracedArray, b: TracedArray) -> bool:
    is_typed = all(each.dtype.char in "ilqfdFD" and 0 not in each.extents for each in (a, b))
    if not (is_typed and a.ndim == 2 and b.ndim in (1, 2) and has_room()):
        return False
    graph, n = current_graph(), a.extents[0]
    limit = MAX_ROWS_FOR_VECTOR if b.ndim == 1 else MAX_ROWS_FOR_MATRIX
    fits = all(graph.sizes.are_equal(n, other) for other in (a.extents[1], b.extents[0]))
    return fits and bool(not graph.has_python or graph.sizes.at_most(n, limit))


def _solved(
    a: TracedArray, b: TracedArray, is_lower: bool, is_unit: bool
) -> tuple[TracedArray, Any]:
    """The solution, in Fortran's order, and the place of the first zero that it divided by."""
    sides, n = with_axis(b, 1) if b.ndim == 1 else b, a.extents[0]
    extents = [n, sides.extents[1]]
    result, place = new_array(extents, result_dtype(a, b), (1, 0)), new_array((), INT64)
    options = *map(as_python_int, extents), is_lower, is_unit
    for_each_matrix(
        lambda call, a, b: [call(matrices.solve_triangular, a, b, *options)],
        [a.restrided(extents=[n, n]), sides.restrided(extents=extents)],
        [place],
        result,
    )
    return without_axis(result, 1) if b.ndim == 1 else result, place.read(())


def _require_finite(*arrays: TracedArray) -> None:
    for array in arrays:
        require(np.isfinite(array), lambda: ValueError("array must not contain infs or NaNs"))


def _side(lower: Any) -> Any:
    """From SciPy 1.18, `cho_factor` gives it as an array with no axes."""
    return lower.item_at(()) if isinstance(lower, TracedArray) and not lower.ndim else lower


@named_rule("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: Any = False,
    unit_diagonal: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    a, b, lower = as_array(a), as_array(b), _side(lower)
    is_known = not isinstance(lower, TracedScalar) or not is_out_of_reach(
        [parts(lower.number)[0].value]
    )
    if overwrite_b or not (is_known and trans in _TRANSPOSITIONS and _is_small_system(a, b)):
        return NotImplemented
    if check_finite:
        _require_finite(a, b)
    how = _TRANSPOSITIONS[trans]
    triangle = a if how == "N" else a.T if how == "T" else a.T.conj()
    x, first_zero = _solved(triangle, b, bool(lower) == (how == "N"), bool(unit_diagonal))
    message = "singular matrix: resolution failed at diagonal {}"
    is_regular = first_zero.equals(index_val(a.extents[0]))
    check(is_regular, lambda at: LinAlgError(message.format(at)), first_zero)
    return x


@named_rule("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: Any = False, check_finite: Any = True) -> Any:
    (factor, lower), b = c_and_lower, as_array(b)
    factor, lower = as_array(factor), _side(lower)
    if overwrite_b or not _is_small_system(factor, b):
        return NotImplemented
    if check_finite:
        _require_finite(factor, b)
    if isinstance(lower, TracedScalar):  # as `cho_factor` gives it
        factor = as_array(np.where(lower, factor, factor.T.conj()))
    elif not lower:
        factor = factor.T.conj()
    halfway, _ = _solved(factor, b, is_lower=True, is_unit=False)
    return _solved(factor.T.conj(), halfway, is_lower=False, is_unit=False)[0]
