"""Broadcasting and memory order, for shapes that may be known only at run time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ngjit.errors import SourceLine, UnsupportedError, user_line
from ngjit.frontend.recording.constants import require_exact_sizes
from ngjit.frontend.recording.graph import check, check_apart, current_graph
from ngjit.frontend.values.array import TracedArray
from ngjit.ir.index import INT64_MAX, greatest, index_val, least, lower_bound, upper_bound
from ngjit.ir.linear import Index, values_in
from ngjit.ir.scalar import Val

Shape = Sequence[Index]


def require_equal(left: Index, right: Index, error: Callable[..., BaseException]) -> Index:
    """Raise `error(left, right)`, now or at run time, unless they are equal; give the simpler."""
    if isinstance(left, int) and isinstance(right, int) and left != right:
        raise error(left, right)
    if left != right:
        check(index_val(left).equals(index_val(right)), error, left, right)
    return min(left, right, key=lambda extent: (not isinstance(extent, int), upper_bound(extent)))


def _is_unstretched(left: Val, right: Val) -> Val:
    return left.equals(right) | (left.differs(1) & right.differs(1))


def _broadcast_pair(left: Index, right: Index) -> Index:
    if left == 1 or right == 1 or left == right:
        return right if left == 1 else left
    for extent in (left, right):
        _keep_from_being_one(extent)
    error = functools.partial(_broadcast_error, user_line())
    for short, long in ((left, right), (right, left)):
        if upper_bound(short) == 1 < upper_bound(long):  # such as `a[i:i + 1]`
            holds = index_val(short).equals(1) | index_val(short).equals(index_val(long))
            check(holds, error, short, long)
            return long
    graph = current_graph()
    by_data = [n for n in (left, right) if not isinstance(n, int) and not graph.sizes.is_formula(n)]
    may_be_one = [n for n in by_data if lower_bound(n) <= 1]
    if not (graph.history.fallback and may_be_one):
        check_apart(lambda: _is_unstretched(index_val(left), index_val(right)), lambda: error(1, 0))
        return require_equal(left, right, error)
    graph.stretchable.update(may_be_one)
    first, second = index_val(left), index_val(right)
    check(first.equals(second) | first.equals(1) | second.equals(1), error, left, right)
    if len(may_be_one) == 1:
        return right if may_be_one[0] == left else left
    return greatest(left, right) * least(least(left, right), 1)  # 0 and 1 give 0


def _keep_from_being_one(extent: Index) -> None:
    """By a guard or by exact code, if the extent comes from sizes alone."""
    sizes = current_graph().sizes
    if lower_bound(extent) > 1 or not sizes.has_guards:
        return
    if sizes.is_formula(extent):
        check(index_val(extent).differs(1), AssertionError)
    else:
        require_exact_sizes(values_in(extent))


def _broadcast_error(where: SourceLine | None, first: int, second: int) -> Exception:
    if 1 in (first, second):
        return UnsupportedError(
            "An axis whose length is known only at run time had length 1, and was broadcast.",
            "Index that axis with an integer and add it back with None, or pass "
            "fallback=True, whose slower code allows for this.",
            where,
        )
    return ValueError(f"operands could not be broadcast together: lengths {first} and {second}")


def broadcast_shape(*shapes: Shape) -> tuple[Index, ...]:
    if all(isinstance(extent, int) for shape in shapes for extent in shape):
        return np.broadcast_shapes(*shapes)  # type: ignore[arg-type]
    axes = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(functools.reduce(_broadcast_pair, extents) for extents in axes)[::-1]


def stretched(array: TracedArray, shape: Shape) -> TracedArray:
    """A view with `shape`, to which the array is already known to broadcast."""
    stretchable = current_graph().stretchable

    def step_along(extent: Index, step: Index, length: Index) -> Index:
        if upper_bound(extent) <= 1:
            return 0
        may_repeat = extent in stretchable and extent != length
        return step * least(greatest(extent - 1, 0), 1) if may_repeat else step

    steps = list(map(step_along, array.extents, array.steps, shape[len(shape) - array.ndim :]))
    return array.restrided(extents=shape, steps=[0] * (len(shape) - array.ndim) + steps)


def broadcast_into(array: TracedArray, shape: Shape) -> TracedArray:
    """The view that assignment to an array of `shape` reads, or NumPy's error."""

    def error(*extents: int) -> ValueError:
        return ValueError(
            f"could not broadcast input array from shape {array.extents} into shape {tuple(shape)}"
        )

    surplus = max(array.ndim - len(shape), 0)
    for extent in array.extents[:surplus]:
        require_equal(extent, 1, error)
    array = array.transposed(range(surplus, array.ndim))
    for have, want in zip(reversed(array.extents), reversed(shape), strict=False):
        if isinstance(have, int) or upper_bound(want) <= 1:
            require_equal(want if have == 1 else have, want, error)
        elif (common := _broadcast_pair(have, want)) != want and current_graph().stretchable:
            require_equal(common, want, error)  # a target is never stretched
    return stretched(array, shape)


def typical(step: Index) -> int:
    """A value by which a run-time step can be ranked among the others of its array."""
    if isinstance(step, int):
        return step
    return max(-INT64_MAX, min(current_graph().sizes.now(step), INT64_MAX))


def kept_order(arrays: Sequence[TracedArray], ndim: int) -> tuple[int, ...]:
    """The axes, outermost first, of a ufunc's result with `order="K"`, by asking NumPy."""
    layouts = tuple(
        (
            tuple(1 if extent == 1 else 2 for extent in array.extents),
            tuple(map(typical, array.steps)),
        )
        for array in arrays
    )
    return _iterator_order(layouts, ndim) if ndim > 1 and arrays else tuple(range(ndim))


@functools.lru_cache(maxsize=256)
def _iterator_order(
    layouts: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...], ndim: int
) -> tuple[int, ...]:
    # The iterator only looks at these strides; it is never advanced.
    models = [as_strided(np.empty(1, np.uint8), shape, steps) for shape, steps in layouts]
    models.append(np.empty((1,) * ndim, np.uint8))
    result = np.nditer([*models, None], order="K").operands[-1]
    ranked = sorted(range(ndim), key=lambda axis: (-result.strides[axis], -result.shape[axis]))
    return tuple(ranked)


def require_exact_layout(array: TracedArray) -> None:
    """Trace again until the array's shape and strides hold nothing that exact code would know."""
    for index in (*array.extents, *array.steps):
        require_exact_sizes(values_in(index))
