"""Matrix and tensor products: which axes each one sums, and in what order it leaves the rest."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import Value, assign, copy_of
from ngjit.frontend.values.shapes import broadcast_shape, kept_order
from ngjit.frontend.values.storage import new_array
from ngjit.ir.types import DType
from ngjit.rules.common.promotion import converted
from ngjit.rules.common.reducing import give, only_output, with_axes_last
from ngjit.rules.elementwise.operators import outranks_arrays
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.linalg.contraction import conjugated, contract
from ngjit.rules.shape.views import broadcast_to, expand_dims, moveaxis


def _stacked_product(
    ufunc: np.ufunc,
    operands: tuple[TracedArray, TracedArray],
    core_ranks: tuple[int, int],
    out: Any,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
    **others: Any,
) -> Value:
    """A gufunc that sums the last core axis on the left against the first on the right."""
    if others:
        raise UnsupportedError(
            f"np.{ufunc.__name__} does not support {next(iter(others))}=.",
            "Leave it out, and transpose or convert the operands instead.",
        )
    for position, (operand, rank) in enumerate(zip(operands, core_ranks, strict=True)):
        if operand.ndim < rank:
            raise ValueError(
                f"{ufunc.__name__}: Input operand {position} does not have enough dimensions "
                f"(has {operand.ndim}, gufunc core with signature {ufunc.signature} "
                f"requires {rank})"
            )
    signature = (None, None, None if dtype is None else np.dtype(dtype))
    dtypes = (operands[0].dtype, operands[1].dtype, None)
    common = ufunc.resolve_dtypes(dtypes, signature=signature, casting=casting)[-1]
    stack_ranks = [each.ndim - rank for each, rank in zip(operands, core_ranks, strict=True)]
    batch = max(stack_ranks)
    lhs, rhs = (
        expand_dims(each, range(batch - rank))
        for each, rank in zip(operands, stack_ranks, strict=True)
    )
    stack_order = kept_order([each.transposed(range(batch)) for each in (lhs, rhs)], batch)
    order = [*stack_order, *range(batch, batch + sum(core_ranks) - 2)]
    result = contract(lhs, rhs, ([lhs.ndim - 1], [batch]), common, batch, order)
    target = only_output(out)
    if isinstance(target, TracedArray) and target.ndim >= result.ndim:
        # The stack broadcasts to that of `out`; the core axes do not.
        stack = target.shape[: target.ndim - result.ndim + batch]
        result = broadcast_to(result, (*stack, *result.shape[batch:]))
    return give(result, out, casting)


@rule(np.matmul, np.linalg.matmul)
def matmul(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Value:
    lhs, rhs = as_array(x1), as_array(x2)
    core_ranks = (2 if lhs.ndim > 1 else 1, 2 if rhs.ndim > 1 else 1)
    return _stacked_product(np.matmul, (lhs, rhs), core_ranks, out, **options)


@rule(operator.matmul)
def matmul_operator(x1: Any, x2: Any, /) -> Any:
    return x2.__rmatmul__(x1) if outranks_arrays(x2) else matmul(x1, x2)


@rule(operator.imatmul)
def matmul_in_place(x1: Any, x2: Any, /) -> Value:
    if not isinstance(x1, np.ndarray):
        return matmul(x1, x2)
    if as_array(x2).ndim < 2:
        raise ValueError(
            "inplace matrix multiplication requires the first operand to have at least one "
            "and the second at least two dimensions."
        )
    return matmul(x1, x2, x1)


@rule(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: Any = -1, **options: Any) -> Value:
    def axis_last(array: TracedArray) -> TracedArray:
        if not array.ndim:
            return array
        return with_axes_last(array, normalize_axis_tuple(axis, array.ndim))

    keeps_axis = options.pop("keepdims", False)
    if keeps_axis and only_output(out) is not None:
        raise UnsupportedError(
            "np.vecdot does not support keepdims= together with out=.",
            "Leave out keepdims=, and pass out[..., 0].",
        )
    operands = (conjugated(axis_last(as_array(x1))), axis_last(as_array(x2)))
    result = _stacked_product(np.vecdot, operands, (1, 1), out, **options)
    if keeps_axis:
        kept = normalize_axis_index(operator.index(axis), result.ndim + 1)
        return expand_dims(as_array(result), [kept])
    return result


if hasattr(np, "matvec"):  # new in NumPy 2.2

    @rule(np.matvec)
    def matvec(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Value:
        return _stacked_product(np.matvec, (as_array(x1), as_array(x2)), (2, 1), out, **options)

    @rule(np.vecmat)
    def vecmat(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Value:
        operands = (conjugated(as_array(x1)), as_array(x2))
        return _stacked_product(np.vecmat, operands, (1, 2), out, **options)


def _dot_dtype(lhs: TracedArray, rhs: TracedArray) -> DType:
    dtype: DType = np.dot(np.ones(1, lhs.dtype), np.ones(1, rhs.dtype)).dtype
    return dtype


def _dot(lhs: TracedArray, rhs: TracedArray, rhs_axis: int) -> TracedArray:
    dtype = _dot_dtype(lhs, rhs)
    if lhs.ndim and rhs.ndim:
        return contract(lhs, rhs, ([lhs.ndim - 1], [rhs_axis]), dtype)
    scaled = as_array(np.multiply(converted(lhs, dtype), converted(rhs, dtype)))
    goes_to_blas = dtype.char in "fdFD" and scaled.ndim <= 2  # whose results are in C order
    return copy_of(scaled, order=range(scaled.ndim)) if goes_to_blas else scaled


@rule(np.dot, method="dot")
def dot(a: Any, b: Any, out: Any = None) -> Value:
    rhs = as_array(b)
    result = _dot(as_array(a), rhs, max(rhs.ndim - 2, 0))
    if out is not None and not (out.dtype == result.dtype and out.flags.c_contiguous):
        raise ValueError(
            "output array is not acceptable "
            "(must have the right datatype, number of dimensions, and be a C-Array)"
        )
    stored = give(result, out)
    return stored if result.ndim else give(result)


@rule(np.inner)
def inner(a: Any, b: Any, /) -> Value:
    rhs = as_array(b)
    return give(_dot(as_array(a), rhs, rhs.ndim - 1))


@rule(np.vdot)
def vdot(a: Any, b: Any, /) -> Value:
    lhs, rhs = as_array(a), as_array(b)
    if lhs.extents != rhs.extents:
        lhs, rhs = lhs.ravel(), rhs.ravel()
    axes = range(lhs.ndim)
    return give(contract(conjugated(lhs), rhs, (axes, axes), _dot_dtype(lhs, rhs)))


@rule(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(as_array(a).ravel()[:, None], as_array(b).ravel()[None, :], out)


@rule(np.kron)
def kron(a: Any, b: Any) -> Any:
    lhs, rhs = as_array(a), as_array(b)
    if not (lhs.ndim and rhs.ndim):
        return np.multiply(lhs, rhs)
    ndim = max(lhs.ndim, rhs.ndim)
    lhs, rhs = (expand_dims(each, tuple(range(ndim - each.ndim))) for each in (lhs, rhs))
    outer, inner = tuple(range(0, 2 * ndim, 2)), tuple(range(1, 2 * ndim, 2))
    blocks = np.multiply(expand_dims(lhs, inner), expand_dims(rhs, outer))
    return blocks.reshape([m * n for m, n in zip(lhs.shape, rhs.shape, strict=True)])


@rule(np.linalg.outer)
def outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    lhs, rhs = as_array(x1), as_array(x2)
    if lhs.ndim != 1 or rhs.ndim != 1:
        raise ValueError(
            "Input arrays must be one-dimensional, but they are "
            f"x1.ndim={lhs.ndim} and x2.ndim={rhs.ndim}."
        )
    return outer(lhs, rhs)


@rule(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> TracedArray:
    lhs, rhs = as_array(a), as_array(b)
    if not np.iterable(axes):
        count = operator.index(axes)
        axes = (range(-count, 0), range(count))
    first, second = axes
    summed = (normalize_axis_tuple(first, lhs.ndim), normalize_axis_tuple(second, rhs.ndim))
    if len(summed[0]) != len(summed[1]):
        raise ValueError("shape-mismatch for sum")
    return contract(lhs, rhs, summed, _dot_dtype(lhs, rhs))


@rule(np.linalg.multi_dot)
def multi_dot(arrays: Sequence[Any], *, out: Any = None) -> Value:
    chain = [as_array(array) for array in arrays]
    if len(chain) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    for position, array in enumerate(chain):
        if array.ndim != 2 and not (array.ndim == 1 and position in (0, len(chain) - 1)):
            raise np.linalg.LinAlgError(
                f"{array.ndim}-dimensional array given. Array must be two-dimensional"
            )
    rows = [1 if chain[0].ndim == 1 else chain[0].extents[0], *(m.extents[0] for m in chain[1:])]
    last = 1 if chain[-1].ndim == 1 else chain[-1].extents[1]
    sides = [constant_index(side, "The shape of a matrix in multi_dot") for side in (*rows, last)]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The fewest multiplications for `chain[start:stop]`, and where to split it for that."""
        outer_size = sides[start] * sides[stop]
        splits = (
            (cheapest(start, at)[0] + cheapest(at, stop)[0] + outer_size * sides[at], at)
            for at in range(start + 1, stop)
        )
        return min(splits, default=(0, start))

    def multiplied(start: int, stop: int, target: Any = None) -> Value:
        if stop - start == 1:
            return chain[start]
        split = cheapest(start, stop)[1]
        return dot(multiplied(start, split), multiplied(split, stop), target)

    return multiplied(0, len(chain), out)


@rule(np.cross)
def cross(
    a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None
) -> Any:
    axes = [
        operator.index(each) for each in ((axisa, axisb, axisc) if axis is None else [axis] * 3)
    ]
    arrays = as_array(a), as_array(b)
    dtype = np.promote_types(arrays[0].dtype, arrays[1].dtype)
    u, v = (
        with_axes_last(converted(array, dtype), normalize_axis_tuple(components, array.ndim))
        for array, components in zip(arrays, axes[:2], strict=True)
    )
    if any(constant_index(each.extents[-1], "The length of a vector") != 3 for each in (u, v)):
        return call_on_host(np.cross, *arrays, *axes)  # deprecated, or an error
    result = new_array(broadcast_shape(u.extents, v.extents), dtype)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        assign(result[..., i], u[..., j] * v[..., k] - u[..., k] * v[..., j])
    return moveaxis(result, -1, axes[2])


@rule(np.linalg.cross)
def cross_of_3_vectors(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    if as_array(x1).shape[axis] != 3 or as_array(x2).shape[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors.")
    return cross(x1, x2, axis=axis)
