"""NumPy dtypes as MLIR types.

MLIR integers have no sign: the operations carry it. In memory a bool is a byte, a 16-bit float
is its bits, and a complex number is two floats, so passes meet only i8 to i64, f32 and f64.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from mlir import ir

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


def is_supported(dtype: DType) -> bool:
    is_numpys = dtype.type.__module__ == "numpy"
    return is_half(dtype) or (is_numpys and dtype.kind in "biufc" and dtype.char not in "gG")


def real_dtype(dtype: DType) -> DType:
    """The dtype of each part of a complex number; any other dtype itself."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def is_half_type(type_: ir.Type) -> bool:
    return isinstance(type_, ir.F16Type | ir.BF16Type)


def integer_type(bits: int) -> ir.Type:
    return ir.IntegerType.get_signless(bits)


def index_type() -> ir.Type:
    return ir.IndexType.get()


def scalar_type(dtype: DType) -> ir.Type:
    """The type of a real value in a register."""
    if dtype.kind == "b":
        return integer_type(1)
    if dtype.kind == "f" and dtype.itemsize > 2:
        return ir.F32Type.get() if dtype.itemsize == 4 else ir.F64Type.get()
    return integer_type(8 * dtype.itemsize)


def memory_type(dtype: DType) -> ir.Type:
    """The element type of a buffer that holds this dtype."""
    return integer_type(8) if dtype.kind == "b" else scalar_type(real_dtype(dtype))


def element_type(type_: ir.Type) -> ir.Type:
    return type_.element_type if isinstance(type_, ir.VectorType | ir.MemRefType) else type_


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
    return int(type_.shape[0]) if isinstance(type_, ir.VectorType) else 0


def with_lanes(element: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType.get([lanes], element) if lanes else element


def buffer_type(element: ir.Type, size: int = DYNAMIC) -> ir.Type:
    """All storage is flat; views give it shape."""
    return ir.MemRefType.get([size], element)
