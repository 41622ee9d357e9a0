"""Calling a ufunc: NumPy picks the dtypes, a row of the table computes, and `out` receives."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import check, user_location
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_array
from ngjit.frontend.values.primitives import (
    Order,
    Value,
    assign,
    dates_overflow,
    elementwise,
    item_of,
    positions,
    require_convertible,
    require_in_range,
)
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import (
    Shape,
    broadcast_shape,
    kept_order,
    require_equal,
    stretched,
)
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import Number, convert, convert_to_real, parts
from ngjit.ir.scalar import Val, constant, select
from ngjit.ir.types import BOOL, INT64, DType, is_supported
from ngjit.rules.common.approximations import EXACT_UFUNCS, approximating
from ngjit.rules.common.layout import has_contiguous_flag, order_letter, plain_order
from ngjit.rules.common.promotion import adopt, as_operand, cast, rank, surely_fits, weak_type
from ngjit.rules.elementwise.formulas import dates, reals
from ngjit.rules.elementwise.formulas.table import Formula, Row, row_of
from ngjit.rules.elementwise.inner_loops import has_inner_loop, may_have_inner_loop, run_inner_loop
from ngjit.rules.host.calls import call_on_host
from ngjit.rules.indexing.masks import assign_where

COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def call_ufunc(ufunc: np.ufunc, *arguments: Any, **keywords: Any) -> Any:
    """`ufunc(*arguments, **keywords)`, traced even if every argument is a constant."""
    row = row_of(ufunc) or (Row() if may_have_inner_loop(ufunc) else None)
    if row is None:
        return apply_rule(ufunc, *arguments, **keywords)
    inputs, outputs = arguments[: ufunc.nin], arguments[ufunc.nin :]
    if len(inputs) < ufunc.nin or len(outputs) > ufunc.nout or (outputs and "out" in keywords):
        raise TypeError(f"{ufunc.__name__}() takes {ufunc.nin} inputs and {ufunc.nout} outputs")
    if outputs:
        keywords["out"] = outputs + (None,) * (ufunc.nout - len(outputs))
    if ufunc is np.power and not rank(as_operand(inputs[1])) and _power_takes_roots():
        row = dataclasses.replace(row, real=reals.power_by_scalar)
    return call_row(ufunc, row, inputs, **keywords)


def _power_takes_roots() -> bool:
    """In NumPy 2.0, only `**` takes an exponent of 0.5 to mean the square root."""
    return bool(np.signbit(np.power([-0.0, -0.0], 0.5)[0]))


def call_row(ufunc: np.ufunc, row: Row, inputs: Sequence[Any], **keywords: Any) -> Any:
    """Call a ufunc with the formulas of `row`."""
    options = _Options(**keywords)
    operands, targets = [as_operand(each) for each in inputs], options.targets(ufunc)
    dtypes = options.resolve(ufunc, operands, targets)
    formula = row.formula(*dtypes[: ufunc.nin])
    has_loop = options.where is True and has_inner_loop(ufunc, dtypes)
    if not ((formula or has_loop) and all(map(is_supported, dtypes))):
        return call_on_host(ufunc, *inputs, **keywords)
    mask, loops = options.mask(), row.loops
    if formula and ufunc in COMPARISONS and _compares_python_int(operands, dtypes):
        formula, operands = _compare_with_python_int(ufunc, formula, operands, dtypes[0])
    values = [
        each if isinstance(each, TracedArray) else adopt(each, dtype)
        for each, dtype in zip(operands, dtypes, strict=False)
    ]
    if formula and formula is row.date and dates_overflow():
        _require_dates_in_range(ufunc, values, dtypes, mask)
    are_scalars = all(isinstance(each, TracedScalar) for each in values)
    if formula and are_scalars and dtypes[0].kind in "fc" and ufunc not in EXACT_UFUNCS:
        approximating(*map(item_of, values))
    if ufunc is np.power and dtypes[0].kind in "iu":
        _refuse_negative_exponents(cast(values[1], dtypes[1]), values[0], mask)
        loops = not isinstance(values[1], TracedScalar) or parts(values[1].number)[0].known is None
    # The mask takes part in broadcasting, but not in the formula.
    values += [] if mask is None else [mask]
    order = _memory_order(options.order, values)

    def result(formula: Formula, position: int, dtype: DType) -> Value:
        def body(*items: Number) -> Any:
            answer = formula(*map(convert, items[: ufunc.nin], dtypes))
            return answer[position] if ufunc.nout > 1 else answer

        return (_item_by_item if loops else elementwise)(body, *values, dtype=dtype, order=order)

    if formula:
        results = [result(formula, *each) for each in enumerate(dtypes[ufunc.nin :])]
    else:
        results = run_inner_loop(ufunc, dtypes, values, order)
    if options.out is ...:
        results = [as_array(each) for each in results]
    delivered = [_store(*pair, mask) for pair in zip(results, targets, strict=True)]
    return tuple(delivered) if ufunc.nout > 1 else delivered[0]


@dataclasses.dataclass
class _Options:
    """The keywords of a ufunc. `subok` changes nothing, as no subclass is traced."""

    out: Any = None
    where: Any = True
    casting: Any = "same_kind"
    order: str | None = "K"
    dtype: Any = None
    signature: Any = None
    subok: bool = True

    def targets(self, ufunc: np.ufunc) -> list[TracedArray | None]:
        if self.out is None or self.out is ...:
            return [None] * ufunc.nout
        outputs = self.out if isinstance(self.out, tuple) else (self.out,)
        if len(outputs) != ufunc.nout:
            raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
        return [None if each is None else writable(each) for each in outputs]

    def mask(self) -> Value | None:
        if self.where is True:
            return None
        if isinstance(self.where, np.ndarray):
            require_cast(self.where.dtype, BOOL, "safe")
        return cast(self.where, BOOL)

    def resolve(
        self, ufunc: np.ufunc, operands: Sequence[Any], targets: Sequence[TracedArray | None]
    ) -> tuple[DType, ...]:
        """The dtypes of the loop that NumPy would run, or NumPy's error."""
        given = [weak_type(each) or each.dtype for each in operands]
        if ufunc in COMPARISONS and given[0] is given[1] is int:
            given[0] = INT64  # NumPy would compare them as objects
        elif ufunc.nin == 1 and type(operands[0]) is int:
            given[0] = np.asarray(operands[0]).dtype  # with nothing to adopt, its value decides
        settings = {"casting": self.casting}
        if self.signature is not None and self.dtype is not None:
            raise TypeError("cannot specify both 'signature' and 'dtype'")
        if self.dtype is not None:
            settings["signature"] = (None,) * ufunc.nin + (np.dtype(self.dtype),) * ufunc.nout
        elif self.signature is not None:
            settings["signature"] = self.signature
        wanted = [None if each is None else each.dtype for each in targets]
        return ufunc.resolve_dtypes((*given, *wanted), **settings)


def _memory_order(order: str | None, values: Sequence[Value]) -> Order:
    """The axes of a result, outermost first, for NumPy's `order`; None follows the operands."""
    letter, ndim = order_letter(order, "K"), max(value.ndim for value in values)
    if letter == "A":
        arrays = [value for value in values if isinstance(value, TracedArray)]
        letter = "F" if all(has_contiguous_flag(array, "F") for array in arrays) else "C"
    return None if letter == "K" else plain_order(letter, ndim)


def _compares_python_int(operands: Sequence[Any], dtypes: Sequence[DType]) -> bool:
    """Is a Python int compared with an integer type in which it need not fit?"""
    return dtypes[0].kind in "iu" and any(
        weak_type(each) is int and not surely_fits(each, dtypes[0]) for each in operands
    )


def _compare_with_python_int(
    ufunc: np.ufunc, compare: Formula, operands: Sequence[Any], dtype: DType
) -> tuple[Formula, list[Any]]:
    """Compare in the narrow type. An int outside it gives every item the same answer as 0."""
    side = int(weak_type(operands[1]) is int and not surely_fits(operands[1], dtype))
    integer, limits = operands[side], np.iinfo(dtype)
    if isinstance(integer, TracedScalar):
        number = parts(integer.number)[0]
        fits = (number >= limits.min) & (number <= min(limits.max, np.iinfo(INT64).max))
        outside = compare(number.like(0), number) if side else compare(number, number.like(0))
        narrow = cast(integer, dtype)
    else:
        fits, narrow = constant(False, BOOL), cast(0, dtype)
        outside = constant(ufunc(0, integer) if side else ufunc(integer, 0), BOOL)
    narrowed = [operands[0], narrow] if side else [narrow, operands[1]]
    return lambda a, b: select(fits, compare(a, b), outside), narrowed


def _refuse_negative_exponents(exponent: Value, base: Value, mask: Value | None) -> None:
    def error() -> Exception:
        return ValueError("Integers to negative integer powers are not allowed.")

    known = parts(exponent.number)[0].known if isinstance(exponent, TracedScalar) else None
    if exponent.dtype.kind == "u" or 0 in base.extents or (known is not None and known >= 0):
        return
    is_negative = exponent < 0 if mask is None else (exponent < 0) & mask
    found = apply_rule(np.any, is_negative) if is_negative.ndim else is_negative
    check(~parts(item_of(found))[0], error)


def _require_dates_in_range(
    ufunc: np.ufunc, operands: Sequence[Value], dtypes: Sequence[DType], mask: Value | None
) -> None:
    def holds(a: Number, b: Number, *chosen: Val) -> Val:
        fits = dates.IN_RANGE[ufunc](*map(convert_to_real, (a, b), dtypes))
        return fits | ~chosen[0] if chosen else fits

    for operand, dtype in zip(operands, dtypes, strict=False):
        require_convertible(operand, dtype)
    if ufunc in dates.IN_RANGE and all(each.kind != "f" for each in dtypes):
        require_in_range(holds, *operands, *([] if mask is None else [mask]))


def _item_by_item(
    body: Callable[..., Number], *operands: Value, dtype: DType, order: Order
) -> Value:
    """`elementwise`, in scalar loops, for a body with control flow."""
    arrays = [each for each in operands if isinstance(each, TracedArray) and each.ndim]
    if not arrays:
        return elementwise(body, *operands, dtype=dtype)
    shape = broadcast_shape(*(array.extents for array in arrays))
    result = new_array(shape, dtype, kept_order(arrays, len(shape)) if order is None else order)
    with user_location(), positions(shape) as at:
        items = [
            stretched(each, shape).read(at) if isinstance(each, TracedArray) else each.number
            for each in operands
        ]
        result.write(at, convert(body(*items), dtype))
    return result


def writable(out: Any) -> TracedArray:
    if isinstance(out, TracedArray):
        out.prepare_write("output array")
        return out
    if isinstance(out, np.ndarray):
        raise UnsupportedError(
            "This writes to an array that the compiled function cannot reach when it runs.",
            "Pass the array as an argument.",
        )
    raise TypeError("return arrays must be of ArrayType")


def require_cast(source: DType, target: DType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"Cannot cast from {source!r} to {target!r} according to the rule {casting!r}"
        )


def _wrong_shape(shape: Shape, target: TracedArray) -> Callable[..., Exception]:
    message = f"output of shape {target.extents} does not match the result's {tuple(shape)}"
    return lambda *extents: ValueError(message)


def _store(result: Value, target: TracedArray | None, mask: Value | None) -> Value:
    """Broadcast a ufunc's result into its output, where the mask allows."""
    if target is None:
        return result
    if result.ndim > target.ndim:
        raise _wrong_shape(result.extents, target)()
    if mask is None:
        assign(target, result)
    else:
        assign_where(target, mask, result)
    return target


def output_of_shape(out: Any, shape: Shape) -> TracedArray:
    """An `out` to which nothing is broadcast."""
    target = writable(out)
    require_equal(len(shape), target.ndim, error := _wrong_shape(shape, target))
    for have, want in zip(shape, target.extents, strict=True):
        require_equal(have, want, error)
    return target


def deliver(result: Value, out: Any, casting: str = "same_kind") -> Any:
    """Honour the `out` of a function whose result must have exactly its shape."""
    if isinstance(out, tuple):
        (out,) = out
    if out is None or out is ...:
        return result if out is None else as_array(result)
    target = output_of_shape(out, result.extents)
    require_cast(result.dtype, target.dtype, casting)
    return _store(result, target, None)
