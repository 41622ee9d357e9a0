"""Numbers of any dtype in registers, and NumPy's conversions between them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.ir import dates
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, constant, is_nan, select
from ngjit.ir.types import (
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    UINT32,
    UINT64,
    DType,
    is_compound,
    is_date,
    is_half,
    real_dtype,
    refusal_of,
    scalar_type,
)


class Complex(NamedTuple):
    """A complex number is two floats from the start, so no pass needs to know of it."""

    real: Val
    imag: Val

    @property
    def dtype(self) -> DType:
        return np.dtype(f"c{2 * self.real.dtype.itemsize}")


Number: TypeAlias = Val | Complex


class Words(Val):
    """A record or a string on its way between arrays. It can be chosen and stored, and no more."""

    __slots__ = ("words",)

    def __init__(self, words: Sequence[Val], dtype: DType) -> None:
        self.words, self.dtype = words, dtype

    def __getattr__(self, name: str) -> NoReturn:
        raise refusal_of(self.dtype)


def parts(number: Number) -> tuple[Val, ...]:
    return number if isinstance(number, Complex) else (number,)


def from_parts(values: list[Val]) -> Number:
    return Complex(*values) if len(values) == 2 else values[0]


def number_constant(number: Any, dtype: DType) -> Number:
    if is_compound(dtype):
        raise refusal_of(dtype)
    if dtype.kind != "c":
        return constant(number, dtype)
    part = real_dtype(dtype)
    return Complex(constant(complex(number).real, part), constant(complex(number).imag, part))


def select_number(condition: Val, if_true: Number, if_false: Number) -> Number:
    if isinstance(if_true, Words) and isinstance(if_false, Words):
        words = zip(if_true.words, if_false.words, strict=True)
        return Words([select(condition, *pair) for pair in words], if_true.dtype)
    pairs = zip(parts(if_true), parts(if_false), strict=True)
    return from_parts([select(condition, *pair) for pair in pairs])


def from_memory(value: ir.Value, dtype: DType) -> Val:
    return Val(value, UINT8).differs(0) if dtype.kind == "b" else Val(value, dtype)


def to_memory(number: Val) -> ir.Value:
    return (number.cast("extui", UINT8) if number.dtype.kind == "b" else number).value


def to_word(number: Val) -> ir.Value:
    """A real value's bits in the low end of an i64, as the runtime passes scalars."""
    if number.dtype.kind != "b":
        number = number.bitcast(np.dtype(f"u{number.dtype.itemsize}"))
    return _convert_real(number, UINT64).value


def from_word(word: ir.Value, dtype: DType) -> Val:
    bits = _convert_real(Val(word, UINT64), np.dtype(f"u{dtype.itemsize}"))
    return bits.differs(0) if dtype.kind == "b" else bits.bitcast(dtype)


def convert(number: Number, dtype: DType) -> Number:
    """What `astype` does to one item."""
    if dtype.kind == "c":
        real, *imag = (_convert_real(part, real_dtype(dtype)) for part in parts(number))
        return Complex(real, imag[0] if imag else real.like(0))
    return convert_to_real(number, dtype)


def convert_to_real(number: Number, dtype: DType) -> Val:
    """`convert`, for a dtype that is not complex."""
    if isinstance(number, Complex) and dtype.kind == "b":
        return number.real.differs(0) | number.imag.differs(0)
    return _convert_real(parts(number)[0], dtype)


def _convert_real(number: Val, dtype: DType) -> Val:
    source = number.dtype
    if isinstance(number, Words) and source == dtype:
        return number
    if is_compound(source) or is_compound(dtype):
        raise refusal_of(source if is_compound(source) else dtype)
    if source == dtype:
        return Val(number.value, dtype)
    if is_date(source) or is_date(dtype):
        return _convert_date(number, dtype)
    if is_half(source):
        half = emit("arith.bitcast", [number.value], [_half_type(source)]).result
        return _convert_real(Val(emit("arith.extf", [half], [scalar_type(FLOAT32)]).result), dtype)
    if is_half(dtype):
        # float16 is rounded once from float64; ml_dtypes goes through float32.
        through = FLOAT64 if source == FLOAT64 and dtype == FLOAT16 else FLOAT32
        wide = _convert_real(number, through)
        half = emit("arith.truncf", [wide.value], [_half_type(dtype)]).result
        return Val(emit("arith.bitcast", [half], [scalar_type(dtype)]).result, dtype)
    if dtype == BOOL:
        return number.differs(0)
    grows = dtype.itemsize > source.itemsize or source == BOOL
    if source.kind == "f" and dtype.kind == "f":
        return number.cast("extf" if grows else "truncf", dtype)
    if source.kind == "f":
        return _float_to_integer(number, dtype)
    if dtype.kind == "f":
        return number.cast("sitofp" if source.kind == "i" else "uitofp", dtype)
    if grows:
        return number.cast("extsi" if source.kind == "i" else "extui", dtype)
    return (
        number.cast("trunci", dtype) if dtype.itemsize < source.itemsize else number.bitcast(dtype)
    )


def _convert_date(number: Val, dtype: DType) -> Val:
    """To or from a number, a date is its count of units. NaN becomes NaT."""
    if not is_date(dtype):
        return _convert_real(dates.ticks(number), dtype)
    if is_date(number.dtype):
        if number.dtype.kind == dtype.kind and not dates.has_unit(dtype):
            raise UnsupportedError(f"{dtype} has no unit here.", "Name one, as in 'M8[s]'.")
        return dates.in_unit(number, dtype)
    number = _convert_real(number, FLOAT32) if is_half(number.dtype) else number
    count = _convert_real(number, INT64)
    count = select(is_nan(number), dates.NAT, count) if number.dtype.kind == "f" else count
    return Val(count.value, dtype)


def _half_type(dtype: DType) -> ir.Type:
    return ir.F16Type.get() if dtype == FLOAT16 else ir.BF16Type.get()


def _float_to_integer(number: Val, dtype: DType) -> Val:
    """Out of range, LLVM's conversion is undefined; this gives what NumPy does on this machine."""
    return (_saturated if _numpy_saturates() else _as_on_x86)(number, dtype)


@functools.cache
def _numpy_saturates() -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.array(np.inf).astype(INT64) > 0)


def _saturated(number: Val, dtype: DType) -> Val:
    """As on arm64: the nearest integer of 32 or 64 bits, or 0 for NaN, and then its low bits."""
    through = np.dtype(f"{dtype.kind}{max(dtype.itemsize, 4)}")
    low, high = int(np.iinfo(through).min), int(np.iinfo(through).max)
    is_high = number >= float(high + 1)
    outside = select(number < 0.0, number.like(low), number.like(0))
    in_range = select((number > float(low)) & (number < float(high + 1)), number, outside)
    whole = in_range.cast("fptosi" if dtype.kind == "i" else "fptoui", through)
    return _convert_real(select(is_high, whole.like(high), whole), dtype)


def _as_on_x86(number: Val, dtype: DType) -> Val:
    """The least integer of 32 or 64 bits stands for every number that is out of range."""
    if dtype == UINT64:
        large = number >= 2.0**63
        low = _as_on_x86(select(large, number - 2.0**63, number), INT64).bitcast(UINT64)
        return select(large, low ^ (1 << 63), low)
    through = INT64 if dtype in (INT64, UINT32) else INT32
    limit = 2.0 ** (8 * through.itemsize - 1)
    in_range = select(abs(number) < limit, number, -limit)
    return _convert_real(in_range.cast("fptosi", through), dtype)
