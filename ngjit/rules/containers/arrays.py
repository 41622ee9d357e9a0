"""The arrays that NumPy makes of a run-time list: `np.array`, `np.stack` and `np.concatenate`.

The items that the list happens to hold decide the dtype, and an empty list gives float64.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ngjit.errors import UnsupportedError
from ngjit.frontend.control.forms import Form
from ngjit.frontend.control.merging import ABSENT, TreeForm
from ngjit.frontend.control.scalar_forms import ScalarForm
from ngjit.frontend.control.variants.forms import arm_forms
from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import assign
from ngjit.frontend.values.scalar import as_index, as_python_int
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import new_array
from ngjit.frontend.values.variant import Arm, on_each_outer_arm, variant_of
from ngjit.ir.index import greatest, index_val, least
from ngjit.ir.logic.flags import any_flag, negation
from ngjit.ir.types import FLOAT64, INT64, DType
from ngjit.library import lists
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.coercion import packed
from ngjit.rules.common.subscripts import narrowed, with_axis, without_axis
from ngjit.rules.containers.items import HeldArray
from ngjit.rules.containers.memory import MAX_LENGTH
from ngjit.rules.containers.sequences import TracedSequence, each_position
from ngjit.rules.containers.types import ContainerForm
from ngjit.rules.creation.arrays import require_addressable
from ngjit.rules.shape.joining import joined_order, mismatch


def _leaves(form: Form, record: DType | None, depth: int = 0) -> Iterator[tuple[DType, int]]:
    """The dtype of each kind of number in an item, and how many axes lead to it.

    Given the dtype of a `record`, a tuple is one of those.
    """
    for arm in arm_forms(form) if form != ABSENT else ():
        if isinstance(arm, ScalarForm | HeldArray):
            yield arm.dtype.newbyteorder("="), depth + getattr(arm, "ndim", 0)
        elif isinstance(arm, TreeForm) and record is not None:
            yield record, depth
        elif isinstance(arm, TreeForm):
            yield from (each for leaf in arm.leaves for each in _leaves(leaf, record, depth + 1))
        elif (
            isinstance(arm, ContainerForm)
            and issubclass(arm.type_.class_, TracedSequence)
            and depth < 32
        ):
            yield from _leaves(arm.type_.fact("item"), record, depth + 1)
        else:
            raise UnsupportedError(
                f"An array is made of a list that may hold {arm}.", "Keep only numbers in it."
            )


def _item_facts(items: TracedSequence, given: DType | None = None) -> tuple[list[DType], int]:
    """The dtypes that may be among the items, and the number of axes that each item has."""
    found = list(
        _leaves(items.type_.fact("item"), given if given is not None and given.names else None)
    )
    if len({ndim for _, ndim in found}) > 1:
        raise UnsupportedError(
            "An array is made of a list whose items may differ in their number of axes.",
            "Give every item the same number of axes.",
        )
    return list(dict.fromkeys(dtype for dtype, _ in found)), found[0][1] if found else 0


def _dtypes_seen(dtypes: Sequence[DType], seen: Any, item: Any) -> Any:
    """`seen`, with a bit set for each of the dtypes that the item has."""
    step = functools.partial(_dtypes_seen, dtypes)

    def of_arm(arm: Any) -> Any:
        if isinstance(arm, tuple | TracedSequence):
            return call_algorithm(lists.fold, arm, step, seen)
        return seen | 1 << dtypes.index(arm.dtype.newbyteorder("="))

    return on_each_outer_arm(of_arm, item)


def _promoted(bits: Any, dtypes: Sequence[DType]) -> Any:
    """The common dtype of those whose bits are set; a variant, if there are several."""
    if len(dtypes) < 2:
        return dtypes[0] if dtypes else FLOAT64
    seen = index_val(as_index(bits))
    masks: dict[DType, list[int]] = {}
    for mask in range(1, 1 << len(dtypes)):
        present = itertools.compress(dtypes, (mask >> at & 1 for at in itertools.count()))
        masks.setdefault(functools.reduce(np.promote_types, present), []).append(mask)
    flags = [any_flag(map(seen.equals, each)) for each in list(masks.values())[:-1]]
    return variant_of(list(map(Arm, [*flags, negation(any_flag(flags))], masks)))


def _ragged(*extents: int) -> ValueError:
    return ValueError(
        "setting an array element with a sequence. The requested array has an inhomogeneous shape."
    )


def _shape(item: Any, ndim: int, dtype: DType | None) -> tuple[Any, ...]:
    """That of the first leaves. With `dtype`, which they gave, there must be some."""
    if not ndim:
        return ()

    def of_arm(arm: Any) -> tuple[Any, ...]:
        if isinstance(arm, TracedArray):
            return arm.shape
        if isinstance(arm, tuple):
            return len(arm), *_shape(arm[0], ndim - 1, dtype)
        if ndim > 1 or dtype not in (None, FLOAT64):
            reason = "An array is made of a list of empty lists, which hides its dtype or its axes."
            check(index_val(arm.length_) > 0, lambda: UnsupportedError(reason, "Use np.empty."))
        return arm.size_(), *(_shape(arm.item_(0), ndim - 1, dtype) if ndim > 1 else ())

    shape: tuple[Any, ...] = on_each_outer_arm(of_arm, item)
    return shape


def _store(target: TracedArray, item: Any) -> None:
    def of_arm(arm: Any) -> None:
        if not target.ndim:
            with user_location():
                target.write((), packed(arm, target.item_dtype))
        elif isinstance(arm, TracedArray):
            for own, wanted in zip(arm.extents, target.extents, strict=True):
                require_equal(own, wanted, _ragged)
            assign(target, arm.restrided(extents=target.extents))
        elif isinstance(arm, tuple):
            require_equal(len(arm), target.extents[0], _ragged)
            for at, each in enumerate(arm):
                _store(without_axis(target, 0, at), each)
        else:
            require_equal(arm.length_, target.extents[0], _ragged)
            each_position(
                target.extents[0], lambda at: _store(without_axis(target, 0, at), arm.item_(at))
            )

    on_each_outer_arm(of_arm, item)


def _new(shape: Sequence[Any], dtype: DType, order: Any = None) -> TracedArray:
    extents = [least(greatest(as_index(n), 0), MAX_LENGTH) for n in shape]
    require_addressable(extents, dtype)
    return new_array(extents, dtype, order)


def as_ndarray(items: TracedSequence, dtype: Any = None, is_index: bool = False) -> Any:
    """`np.array(items, dtype)`. As a subscript, an empty list counts as one of integers."""
    given = None if dtype is None else np.dtype(dtype)
    (dtypes, ndim), length = _item_facts(items, given), items.length_
    of_nothing = given if given is not None else INT64 if is_index else FLOAT64
    if length == 0:
        return new_array([0], of_nothing)

    def filled(dtype: DType) -> TracedArray:
        inner = _shape(items.item_(0), ndim, dtype if given is None else None) if ndim else ()
        result = _new([as_python_int(length), *inner], dtype)
        each_position(length, lambda at: _store(without_axis(result, 0, at), items.item_(at)))
        return result

    def of_items() -> Any:
        if given is not None:
            return filled(given)
        seen = _dtypes_seen(dtypes, 0, items) if dtypes[1:] else 0
        return on_each_outer_arm(filled, _promoted(seen, dtypes))

    is_alike = (
        given is not None
        or dtypes == [FLOAT64]
        or (is_index and all(d.kind in "iu" for d in dtypes))
    )
    if (is_alike and not ndim) or not items.type_.fact("may_be_empty"):
        return of_items()
    is_empty = index_val(length).equals(0)
    choice = variant_of([Arm(is_empty, True), Arm(negation(is_empty), False)])
    return on_each_outer_arm(lambda no: new_array([0], of_nothing) if no else of_items(), choice)


def _require_items(items: TracedSequence, verb: str) -> None:
    error = ValueError(f"need at least one array to {verb}")
    if items.length_ == 0:
        raise error
    check(index_val(items.length_) > 0, lambda: ValueError(*error.args))


def _piece(item: Any, shaped: Callable[[TracedArray], TracedArray]) -> Any:
    def of_arm(arm: Any) -> Any:
        is_list = isinstance(arm, TracedSequence)
        return on_each_outer_arm(shaped, as_ndarray(arm) if is_list else as_array(arm))

    return on_each_outer_arm(of_arm, item)


def concatenate(
    items: TracedSequence,
    axis: Any,
    dtype: Any = None,
    shaped: Callable[[TracedArray], TracedArray] = lambda piece: piece,
    verb: str = "concatenate",
) -> Any:
    """Join the items, each as `shaped` makes it. `axis` may be a function of their rank."""
    _require_items(items, verb)
    found: dict[Any, TracedArray] = {}  # a model of each kind of piece

    def measure(state: tuple[Any, Any], item: Any) -> Any:
        def of_arm(piece: TracedArray) -> tuple[Any, Any]:
            if not piece.ndim:
                raise ValueError("zero-dimensional arrays cannot be concatenated")
            found.setdefault(piece.item_dtype, piece)
            bit = 1 << list(found).index(piece.item_dtype)
            return state[0] + piece.shape[axis_of(piece)], state[1] | bit

        return on_each_outer_arm(of_arm, _piece(item, shaped))

    def axis_of(piece: TracedArray) -> int:
        return int(normalize_axis_index(axis(piece.ndim) if callable(axis) else axis, piece.ndim))

    _item_facts(items)
    total, seen = call_algorithm(lists.fold, items, measure, (0, 0))
    layouts = on_each_outer_arm(
        lambda first: (first.shape, tuple(joined_order([first])), axis_of(first)),
        _piece(items.item_(0), shaped),
    )
    shape, order, along = layouts[0], list(map(int, layouts[1])), int(layouts[2])

    def joined(dtype: DType) -> TracedArray:
        result = _new([total if at == along else n for at, n in enumerate(shape)], dtype, order)

        def place(start: Any, piece: TracedArray) -> Any:
            for at, (wanted, own) in enumerate(zip(result.extents, piece.extents, strict=True)):
                if at != along:
                    require_equal(wanted, own, functools.partial(mismatch, at, 1))
            target = narrowed(result, along, as_index(start), piece.extents[along])
            assign(target, piece.restrided(extents=target.extents))
            return start + piece.shape[along]

        def step(start: Any, item: Any) -> Any:
            return on_each_outer_arm(place, start, _piece(item, shaped))

        call_algorithm(lists.fold, items, step, 0)
        return result

    return on_each_outer_arm(
        joined, _promoted(seen, list(found)) if dtype is None else np.dtype(dtype)
    )


def stack(items: TracedSequence, axis: Any = 0, dtype: Any = None) -> Any:
    def shaped(piece: TracedArray) -> TracedArray:
        return with_axis(piece, normalize_axis_index(axis, piece.ndim + 1))

    return concatenate(items, axis, dtype, shaped, "stack")
