"""`np.vectorize` with a signature: a loop over the outer axes, which gets threads as others do.

"(n),()->(n)" on (3, 4, n), (4,)      for k in range(12):
                                          out[k] = f(x[k // 4, k % 4], rates[k % 4])
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.recording.constants import constant_index
from ngjit.frontend.recording.graph import check, current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array, as_value
from ngjit.frontend.values.primitives import assign, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_shape, stretched
from ngjit.frontend.values.storage import new_array, require_supported
from ngjit.frontend.values.variant import Arm, on_each_arm, possible_values, variant_of
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index, product
from ngjit.ir.operations import producer
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL, INT64, DType
from ngjit.rules.common.reducing import require_items
from ngjit.rules.common.subscripts import subarray

Core = list[str]
"""The names of an operand's core dimensions."""


def apply_with_signature(
    apply: Callable[[Sequence[Any]], tuple[Any, ...]],
    given: Sequence[Any],
    signature: str,
    otypes: Any,
) -> Any:
    takes, gives = (
        [re.findall(r"\w+", each) for each in re.findall(r"\((.*?)\)", side)]
        for side in signature.split("->")
    )
    if len(given) != len(takes):
        raise TypeError(
            f"wrong number of positional arguments: expected {len(takes)}, got {len(given)}"
        )
    lengths: dict[str, Index] = {}
    arrays = list(map(as_array, given))
    ranks = [_match(array, core, lengths) for array, core in zip(arrays, takes, strict=True)]
    outer = broadcast_shape(*(x.extents[:rank] for x, rank in zip(arrays, ranks, strict=True)))
    arrays = [
        stretched(array, (*outer, *array.extents[rank:])).restrided(writeable=False)
        for array, rank in zip(arrays, ranks, strict=True)
    ]
    if otypes is None:
        require_items(outer, "cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    elif any(name not in lengths for core in gives for name in core):
        require_items(outer, "cannot call `vectorize` with new output dimensions on size 0 inputs")
    dtypes = [require_supported(np.dtype(x)) if x else None for x in otypes or [None] * len(gives)]

    anchor = producer(constant(0, BOOL).value)  # results are allocated here, once they have types
    with user_location(), _outer_loops(outer) as (position, counters):
        results = apply([_item(subarray(array, position)) for array in arrays])
        if len(results) != len(gives):
            raise ValueError(
                f"wrong number of outputs from pyfunc: expected {len(gives)}, got {len(results)}"
            )
        outputs = []
        for result, core, dtype in zip(results, gives, dtypes, strict=True):
            value = on_each_arm(as_value, result)
            shape = (*outer, *_core_shape(possible_values(value)[0], core, lengths))
            with ir.InsertionPoint(anchor):
                outputs.append(_Output(shape, len(outer), value, dtype))
            if 0 not in outer:
                outputs[-1].store(counters, value)
    found = [each.result() for each in outputs]
    return found[0] if len(found) == 1 else tuple(found)


def _match(value: Any, core: Core, lengths: dict[str, Index]) -> int:
    """Note the lengths of the core dimensions, and give the number of the others."""
    rank: int = value.ndim - len(core)
    if rank < 0:
        raise ValueError(
            f"{value.ndim}-dimensional argument does not have enough dimensions for all core "
            f"dimensions {tuple(core)}"
        )
    for name, extent in zip(core, value.extents[rank:], strict=True):

        def error(found: int, known: int, name: str = name) -> ValueError:
            return ValueError(f"inconsistent size for core dimension {name!r}: {found} vs {known}")

        known = lengths.setdefault(name, extent)
        if isinstance(known, int) and isinstance(extent, int) and known != extent:
            raise error(extent, known)
        check(index_val(extent).equals(index_val(known)), error, extent, known)
    return rank


def _core_shape(result: Any, core: Core, lengths: dict[str, Index]) -> list[Index]:
    is_new = {name: name not in lengths for name in core}
    _match(result, core, lengths)
    for name in core:
        if is_new[name] and not current_graph().sizes.is_formula(lengths[name]):
            constant_index(lengths[name], "The length of a new core dimension")
    return [lengths[name] for name in core]


def _item(array: TracedArray) -> Any:
    return array if array.ndim else TracedScalar(array.read([]))


def _is_one_loop(outer: Sequence[Index]) -> bool:
    """Then threads can share all of the calls, however short each axis is."""
    return len(outer) > 1 and all(isinstance(n, int) and n for n in outer[1:])


@contextmanager
def _outer_loops(outer: Sequence[Index]) -> Iterator[tuple[list[Index], list[Index]]]:
    """The position on each axis, and the counters of the loops."""
    with positions([product(outer)] if _is_one_loop(outer) else outer) as counters:
        position = counters[:]
        for extent in reversed(outer[1:]) if _is_one_loop(outer) else ():
            assert isinstance(extent, int)
            rest = position[0] // extent
            position[:1] = rest, position[0] - rest * extent
        yield position, counters


class _Output:
    """The first result decides its dtype. If data decides that, there is an array for each."""

    def __init__(self, shape: Sequence[Index], rank: int, value: Any, dtype: DType | None) -> None:
        found = dict.fromkeys(each.dtype for each in possible_values(value))
        self.dtypes, self.outer = list(found) if dtype is None else [dtype], shape[:rank]
        self.arrays = [new_array(shape, each) for each in self.dtypes]
        self.choices = new_array(self.outer, INT64) if self.dtypes[1:] else None

    def store(self, counters: list[Index], value: Any) -> None:
        for array in self.arrays:
            on_each_arm(assign, self._part(array, counters), value)
        if self.choices is not None:
            choice = on_each_arm(lambda arm: np.int64(self.dtypes.index(arm.dtype)), value)
            self._part(self.choices, counters)[...] = choice

    def _part(self, array: TracedArray, counters: list[Index]) -> TracedArray:
        rank = len(self.outer)
        if _is_one_loop(self.outer):
            extents = (product(self.outer), *array.extents[rank:])
            array = array.restrided(extents=extents, steps=array.steps[rank - 1 :])
        return subarray(array, counters)

    def result(self) -> Any:
        if self.choices is None:
            return self.arrays[0]
        first: Any = self.choices.read([0] * len(self.outer))
        arms = [Arm(first.equals(at), at) for at in range(len(self.arrays))]
        return on_each_arm(self.arrays.__getitem__, variant_of(arms))
