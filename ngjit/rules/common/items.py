"""What algorithms get in place of arrays, and the rules of their intrinsics.

An algorithm keeps its subscripts in range, so nothing here checks them or wraps them around.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.recording.graph import user_location
from ngjit.frontend.recording.registry import rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.primitives import item_of
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.ir.casts import Number, convert_to_real, parts, select_number
from ngjit.ir.control import choices
from ngjit.ir.index import index_val
from ngjit.ir.linear import Index
from ngjit.ir.operations import producer
from ngjit.ir.scalar import constant_of, operation
from ngjit.ir.types import BOOL, DType
from ngjit.library import intrinsics
from ngjit.rules.common.promotion import cast, promoted, weak_type


def number_of(value: Any, dtype: DType) -> Number:
    is_ready = type(value) is TracedScalar and value.dtype == dtype
    return value.number if is_ready else item_of(cast(value, dtype))


def _position(key: Any) -> list[Index]:
    return [as_index(each) for each in (key if type(key) is tuple else [key])]


class InMemory:
    """The items of an array, for an algorithm whose loops are compiled."""

    def __init__(self, array: TracedArray) -> None:
        self.array, self.dtype = array, array.item_dtype

    def __getitem__(self, key: Any) -> TracedScalar:
        with user_location():
            return TracedScalar(self.array.read(_position(key)))

    def __setitem__(self, key: Any, value: Any) -> None:
        with user_location():
            self.array.write(_position(key), number_of(value, self.dtype))


class InRegisters:
    """Items as separate numbers, for an algorithm that is unrolled.

    The first subscript may be a run-time value, which selects among the rows.
    """

    def __init__(self, numbers: dict[tuple[int, ...], Number], dtype: DType) -> None:
        self.numbers, self.dtype = numbers, dtype

    @classmethod
    def read_from(cls, array: TracedArray, dtype: DType) -> InRegisters:
        shape: Any = array.extents
        items = InMemory(array)
        return cls({at: number_of(items[at], dtype) for at in np.ndindex(shape)}, dtype)

    def __getitem__(self, key: Any) -> TracedScalar:
        row, *rest = _position(key)
        first, *others = self._candidates(row, rest)
        number = self.numbers[first]
        for at in others:
            with user_location():
                number = select_number(index_val(row).equals(at[0]), self.numbers[at], number)
        return TracedScalar(number)

    def __setitem__(self, key: Any, value: Any) -> None:
        (row, *rest), new = _position(key), number_of(value, self.dtype)
        for at in self._candidates(row, rest):
            if isinstance(row, int):
                self.numbers[at] = new
                continue
            with user_location():
                self.numbers[at] = select_number(
                    index_val(row).equals(at[0]), new, self.numbers[at]
                )

    def _candidates(self, row: Index, rest: list[Any]) -> list[tuple[int, ...]]:
        rows: Iterable[int] | None = (
            [row] if isinstance(row, int) else _constants(index_val(row).value)
        )
        return [(each, *rest) for each in sorted(rows or {at[0] for at in self.numbers})]


def _constants(value: ir.Value) -> set[int] | None:
    """The values of an integer that is selected among constants."""
    if (number := constant_of(value)) is not None:
        return {int(number)}
    op = producer(value)
    if op is None or op.name != "arith.select":
        return None
    first, second = map(_constants, choices(value))
    return first and second and first | second


def _common_dtype(first: Any, *others: Any) -> DType:
    is_alike = all(type(x) is TracedScalar and x.dtype == first.dtype for x in (first, *others))
    dtype: DType = first.dtype if is_alike else promoted(first, *others)
    return dtype


@rule(intrinsics.select)
def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if not isinstance(condition, TracedScalar):
        return if_true if condition else if_false
    dtype, is_python = _common_dtype(if_true, if_false), all(map(weak_type, (if_true, if_false)))
    with user_location():
        flag = convert_to_real(condition.number, BOOL)
        chosen = select_number(flag, number_of(if_true, dtype), number_of(if_false, dtype))
    return TracedScalar(chosen, is_python)


@rule(intrinsics.multiply_add)
def multiply_add(left: Any, right: Any, addend: Any) -> Any:
    dtype = _common_dtype(left, right, addend)
    if dtype.kind != "f":
        return left * right + addend
    with user_location():
        operands = [parts(number_of(each, dtype))[0] for each in (left, right, addend)]
        return TracedScalar(operation("math.fma", *operands))
