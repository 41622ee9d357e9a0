"""How NumPy turns what is assigned to an array, or listed in `np.array`, into items of a dtype."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.recording.graph import check, check_apart
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.compound import code_units, field_of
from ngjit.frontend.values.container import Container, TracedText
from ngjit.frontend.values.operands import as_value, contains_traced
from ngjit.frontend.values.primitives import Value, assign, copy_of, item_of, require_convertible
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.storage import new_array, require_supported
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import Number, convert, convert_to_real, number_constant, parts
from ngjit.ir.linear import Index, product
from ngjit.ir.scalar import Val, operation
from ngjit.ir.types import FLOAT64, INT64, DType, is_compound, is_date, kind
from ngjit.quiet import accepts
from ngjit.rules.common.layout import Axes
from ngjit.rules.common.promotion import bounds, stand_in
from ngjit.rules.common.subscripts import without_axis


def packed(value: Any, dtype: DType) -> Number:
    """The item that `array[i] = value` stores. Unlike a cast, this can fail."""
    if is_compound(dtype):
        return _compound_item(value, dtype).read(())
    if not contains_traced(value):
        cell = np.empty(1, dtype)
        cell[0] = value
        return number_constant(cell[0], dtype)
    if not isinstance(value, Traced):
        raise _not_one_item()
    if isinstance(value, TracedArray) and value.ndim:
        if not accepts(np.empty(1, dtype).__setitem__, 0, np.ones([1] * value.ndim, value.dtype)):
            raise _not_one_item()
        require_equal(product(value.extents), 1, _not_one_item)
        value = value.item_at([0] * value.ndim)
    number = item_of(as_value(value))
    if is_date(dtype) or is_date(value.dtype):
        np.empty(1, dtype)[0] = stand_in(value)  # for NumPy's errors
        require_convertible(as_value(value), dtype)
    elif isinstance(value, TracedScalar):
        if value.real_type is complex and kind(dtype) in "iuf":
            raise TypeError(f"a complex number cannot be stored in an array of {dtype}")
        # NumPy stores its own scalars in a signed array by way of Python's int.
        if dtype.kind in ("iu" if value.is_python else "i"):
            _check_range(parts(number)[0], dtype)
        if value.real_type is int and kind(dtype) in "fc":
            number = convert(number, FLOAT64)
    return convert(number, dtype)


def _not_one_item(*sizes: int) -> ValueError:
    return ValueError("setting an array element with a sequence.")


def _check_range(number: Val, dtype: DType) -> None:
    def error(found: Any) -> Exception:
        try:
            return OverflowError(f"Python integer {int(found)} out of bounds for {dtype}")
        except (ValueError, OverflowError) as not_finite:
            return not_finite

    limits = np.iinfo(dtype)
    if kind(number.dtype) == "f":
        number = convert_to_real(number, FLOAT64)
        whole = operation("math.trunc", number)
        check_apart(lambda: whole.equals(whole), lambda: error(np.nan))
        check((whole >= float(limits.min)) & (whole < float(limits.max + 1)), error, number)
    elif number.dtype.kind != "b":
        low, high = _integer_range(number)
        tests = [number >= limits.min] if low < limits.min else []
        tests += [number <= limits.max] if high > limits.max else []
        if tests:
            check(functools.reduce(Val.__and__, tests), error, number)


def _integer_range(number: Val) -> tuple[int, int]:
    if number.dtype == INT64:
        return bounds(number)
    return int(np.iinfo(number.dtype).min), int(np.iinfo(number.dtype).max)


def source_for(value: Any, dtype: DType) -> Value:
    """What `np.asarray(value, dtype)` reads. An array or a NumPy scalar is not cast yet."""
    if is_compound(dtype) and isinstance(value, TracedArray):
        return value if value.dtype == dtype else copy_of(value, dtype)
    if is_compound(dtype) and isinstance(value, TracedScalar | TracedText):
        return _compound_item(value, dtype)
    if isinstance(value, Container):
        return as_value(call(np.array, value, dtype))
    if isinstance(value, TracedScalar) and value.is_python:
        return TracedScalar(packed(value, dtype.newbyteorder("=")))
    if isinstance(value, TracedArray | TracedScalar):
        return value
    if contains_traced(value):
        return from_nested(value, dtype)
    return as_value(np.asarray(value, dtype))


def store(target: TracedArray, value: Any) -> None:
    """`target[...] = value`."""
    target.prepare_write()
    names = target.dtype.names
    if names and isinstance(value, tuple) and not target.ndim:
        if len(value) != len(names):
            raise ValueError(
                f"could not assign tuple of length {len(value)} to structure with "
                f"{len(names)} fields."
            )
        for name, item in zip(names, value, strict=True):
            store(field_of(target, name), item)
    elif isinstance(value, TracedText):
        _store_text(target, value)
    elif names and isinstance(value, TracedScalar):
        for name in names:
            store(field_of(target, name), value)
    elif not is_compound(target.dtype) and isinstance(value, np.generic | TracedScalar):
        assign(target, TracedScalar(packed(value, target.item_dtype)))
    else:
        assign(target, value if isinstance(value, Value) else source_for(value, target.dtype))


def _store_text(target: TracedArray, text: Any) -> None:
    if target.dtype.kind != ("S" if isinstance(text, bytes) else "U"):
        store(target, text.constant_())
        return
    units = code_units(target)
    codes = text.codes_()[: units.shape[-1]]
    units[..., : codes.size], units[..., codes.size :] = codes, 0


def _compound_item(value: Any, dtype: DType) -> TracedArray:
    item = new_array((), dtype)
    store(item, value)
    return item


def _with_records(node: Any, dtype: DType) -> Any:
    """To a structured dtype, a tuple is one item."""
    if isinstance(node, list):
        return [_with_records(child, dtype) for child in node]
    return _compound_item(node, dtype) if isinstance(node, tuple) else node


def _is_branch(node: Any) -> bool:
    return isinstance(node, list | tuple) and contains_traced(node)


def _leaves(node: Any) -> Iterator[Any]:
    """The traced values in nested lists, and the largest parts that hold none, as arrays."""
    if _is_branch(node):
        for child in node:
            yield from _leaves(child)
    else:
        yield node if isinstance(node, Traced) else np.asarray(node)


def _nested_shape(node: Any) -> tuple[Index, ...]:
    def ragged(*extents: int) -> ValueError:
        return ValueError(
            "setting an array element with a sequence. "
            "The requested array has an inhomogeneous shape."
        )

    if not _is_branch(node):
        return node.extents if isinstance(node, Traced) else np.shape(node)
    shape, *others = map(_nested_shape, node)
    for other in others:
        if len(other) != len(shape):
            raise ragged()
        shape = tuple(require_equal(*pair, ragged) for pair in zip(shape, other, strict=True))
    return (len(node), *shape)


def from_nested(nested: Any, dtype: DType | None, is_fortran: bool = False) -> TracedArray:
    """A new array from nested lists of constants and traced values."""
    if dtype is None:
        dtype = functools.reduce(np.promote_types, (leaf.dtype for leaf in _leaves(nested)))
    nested = _with_records(nested, dtype) if dtype.names else nested
    shape = _nested_shape(nested)
    order: Axes = range(len(shape))[:: -1 if is_fortran else 1]
    result = new_array(shape, require_supported(dtype), order)
    _store_nested(result, nested)
    return result


def _store_nested(target: TracedArray, node: Any) -> None:
    if not (target.ndim or is_compound(target.dtype)):
        target.write((), packed(node, target.item_dtype))
    elif _is_branch(node):
        for position, child in enumerate(node):
            _store_nested(without_axis(target, 0, position), child)
    else:
        store(target, node)
