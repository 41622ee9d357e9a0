"""NumPy dtypes as MLIR types.

MLIR integers have no sign: the operations carry it. In memory a bool is a byte, a 16-bit float
is its bits, a complex number is two floats, a date is an int64, and a record or a string is a run
of words. So passes meet only i8 to i64, f32 and f64.
"""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.ir.context import per_context

DType: TypeAlias = np.dtype[Any]

BOOL, INT8, INT16, INT32, INT64 = map(np.dtype, ("?", "i1", "i2", "i4", "i8"))
UINT8, UINT16, UINT32, UINT64 = map(np.dtype, ("u1", "u2", "u4", "u8"))
FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 = map(np.dtype, ("f2", "f4", "f8", "c8", "c16"))
DYNAMIC: int = ir.ShapedType.get_dynamic_size()


def is_half(dtype: DType) -> bool:
    """float16, or the bfloat16 of ml_dtypes, which need not be installed."""
    return dtype.itemsize == 2 and dtype.type.__name__ in ("float16", "bfloat16")


def kind(dtype: DType) -> str:
    """NumPy's `dtype.kind`, with bfloat16 counted as a float."""
    return "f" if is_half(dtype) else dtype.kind


def is_numeric(dtype: DType) -> bool:
    is_numpys = dtype.type.__module__ == "numpy"
    return is_half(dtype) or (is_numpys and dtype.kind in "biufc" and dtype.char not in "gG")


def is_date(dtype: DType) -> bool:
    """datetime64 or timedelta64."""
    return dtype.kind in "mM"


def is_compound(dtype: DType) -> bool:
    """Is an item a record of fields, or a string of code units?"""
    return dtype.names is not None or dtype.kind in "SU"


def is_supported(dtype: DType) -> bool:
    """Numbers, dates, and records of those and of strings."""
    if not dtype.names:
        return is_numeric(dtype) or is_date(dtype)
    fields = (dtype[name] for name in dtype.names)
    return all(x.itemsize and (is_supported(x.base) or x.base.kind in "SU") for x in fields)


def refusal_of(dtype: DType) -> UnsupportedError:
    """For a date, a record or a string that has reached code which knows only numbers."""
    remedy = "Apply it to each field." if dtype.names else "Do it outside the compiled function."
    return UnsupportedError(
        f"This operation or conversion is not supported for items of {dtype}.",
        "Apply it to the counts that .view(np.int64) gives." if is_date(dtype) else remedy,
    )


def code_unit(dtype: DType) -> DType:
    return UINT8 if dtype.kind == "S" else UINT32.newbyteorder(dtype.byteorder)


def leaf_dtypes(dtype: DType) -> list[DType]:
    """Those of all the fields that have no fields of their own."""
    if dtype.base.names is None:
        return [dtype.base]
    return [leaf for name in dtype.base.names for leaf in leaf_dtypes(dtype.base[name])]


@functools.cache
def _word_dtype(dtype: DType) -> DType:
    """The widest type among the fields that the item is a multiple of."""
    leaves = (code_unit(x) if is_compound(x) else real_dtype(x) for x in leaf_dtypes(dtype))
    words = [x if x.kind == "f" and x.itemsize > 2 else np.dtype(f"u{x.itemsize}") for x in leaves]
    fitting = (each.newbyteorder("=") for each in words if dtype.itemsize % each.itemsize == 0)
    return max(fitting, key=lambda each: each.itemsize, default=UINT8)


def real_dtype(dtype: DType) -> DType:
    """That of each part of a complex number, or of the words of a compound item; else itself."""
    if is_compound(dtype):
        return _word_dtype(dtype)
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def is_half_type(type_: ir.Type) -> bool:
    return isinstance(type_, ir.F16Type | ir.BF16Type)


@per_context
def integer_type(bits: int) -> ir.Type:
    return ir.IntegerType.get_signless(bits)


@per_context
def index_type() -> ir.Type:
    return ir.IndexType.get()


@per_context
def scalar_type(dtype: DType) -> ir.Type:
    """The type of a real value in a register."""
    if dtype.kind == "b":
        return integer_type(1)
    if dtype.kind == "f" and dtype.itemsize > 2:
        return ir.F32Type.get() if dtype.itemsize == 4 else ir.F64Type.get()
    return integer_type(8 * dtype.itemsize)


@per_context
def memory_type(dtype: DType) -> ir.Type:
    """The element type of a buffer that holds this dtype."""
    return integer_type(8) if dtype.kind == "b" else scalar_type(real_dtype(dtype))


def element_type(type_: ir.Type) -> ir.Type:
    return type_.element_type if type(type_) in (ir.VectorType, ir.MemRefType) else type_


@per_context
def dtype_of(type_: ir.Type) -> DType:
    """The dtype of a scalar, vector or memref type, taking integers as signed."""
    element = element_type(type_)
    if isinstance(element, ir.IndexType):
        return INT64
    if isinstance(element, ir.IntegerType):
        return BOOL if element.width == 1 else np.dtype(f"i{element.width // 8}")
    return np.dtype(f"f{element.width // 8}")


def lanes_of(type_: ir.Type) -> int:
    """The length of a vector type, or 0 for a scalar."""
    return int(type_.shape[0]) if type(type_) is ir.VectorType else 0


@per_context
def with_lanes(element: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType.get([lanes], element) if lanes else element


@per_context
def buffer_type(element: ir.Type, size: int = DYNAMIC) -> ir.Type:
    """All storage is flat; views give it shape."""
    return ir.MemRefType.get([size], element)
