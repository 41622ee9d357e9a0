"""Products with an outside CSR, CSC or COO matrix. Its other methods are host calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ngjit.frontend.calls.attributes import get_attribute
from ngjit.frontend.calls.foreign import Member, is_changing
from ngjit.frontend.calls.libraries import is_foreign
from ngjit.frontend.outside.effects import owner_of
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.outside.reach import is_sparse_matrix
from ngjit.frontend.recording.graph import current_graph, not_tracing
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.shapes import require_equal
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.ir.types import DType, is_half, is_numeric
from ngjit.library import sparse
from ngjit.rules.common.algorithms import call_algorithm

_COMPRESSED = ("data", "indices", "indptr")
# For each format, as it is and transposed: the algorithm, and the attributes that it takes.
_PRODUCTS: dict[str, tuple[tuple[Any, tuple[str, ...]], ...]] = {
    "csr": ((sparse.csr_product, _COMPRESSED), (sparse.csc_product, _COMPRESSED)),
    "csc": ((sparse.csc_product, _COMPRESSED), (sparse.csr_product, _COMPRESSED)),
    "coo": (
        (sparse.coo_product, ("data", "row", "col")),
        (sparse.coo_product, ("data", "col", "row")),
    ),
}
# Whether the matrix stands on the right. `*` is a product only for the classes named `*_matrix`.
_METHODS = {"__matmul__": False, "dot": False, "__rmatmul__": True}
_MATRIX_METHODS = {**_METHODS, "__mul__": False, "__rmul__": True}


def compiled_member(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of a sparse matrix's method or attribute, or None if it takes a host call."""
    matrix, *operands = args if isinstance(function, Member) else (owner_of(function), *args)
    if not (is_sparse_matrix(real_of(matrix)) and is_foreign(matrix)) or is_changing(matrix):
        return None
    if kwargs or len(get_attribute(matrix, "shape")) != 2:
        return None
    if function.__name__ in ("T", "transpose") and not operands:
        return None if current_graph().lessons.makes_transposes else _Transpose(matrix)
    return _product(matrix, False, function.__name__, operands)


def _product(matrix: Any, is_transposed: bool, method: str, operands: Any) -> Any:
    class_ = type(real_of(matrix))
    is_right = (_MATRIX_METHODS if class_.__name__.endswith("matrix") else _METHODS).get(method)
    if is_right is None or [type(each) for each in operands] != [TracedArray]:
        return None
    (dense,), is_transposed = operands, is_transposed != is_right
    if dense.ndim not in (1, 2) or not is_numeric(dense.dtype) or is_half(dense.dtype):
        return None
    algorithm, names = _PRODUCTS[real_of(matrix).format][is_transposed]
    arrays = [get_attribute(matrix, name) for name in names]
    rows, columns = get_attribute(matrix, "shape")[:: -1 if is_transposed else 1]
    if class_.__name__ == "coo_array" and dense.ndim == 1 and as_index(rows) == 1:
        return None  # some versions of SciPy give a scalar
    dense = dense.T if is_right else dense
    require_equal(as_index(columns), dense.extents[0], _mismatch)
    lines = rows if algorithm is sparse.csr_product else columns
    for at, name in enumerate(names):  # with these lengths, the loops need no checks
        length = as_index(lines) + 1 if name == "indptr" else arrays[0].extents[0]
        require_equal(arrays[at].extents[0], length, _malformed)
        arrays[at] = arrays[at].restrided(extents=[length])
    dtype = _result_dtype(class_, arrays[0].dtype, dense.dtype)
    dense = apply_rule(np.ascontiguousarray, dense, dtype)
    result = call_algorithm(algorithm, *arrays, dense, rows)
    return result.T if is_right and dense.ndim > 1 else result


def _mismatch(columns: int, length: int) -> ValueError:
    return ValueError(f"matmul: dimension mismatch, {columns} against {length}")


def _malformed(found: int, expected: int) -> ValueError:
    return ValueError(f"An index array of this sparse matrix has {found} items, not {expected}")


def _result_dtype(class_: type, sparse_dtype: DType, dense_dtype: DType) -> DType:
    with not_tracing():
        dtype: DType = (class_((2, 2), dtype=sparse_dtype) @ np.ones(2, dense_dtype)).dtype
    return dtype


def _make_transposes(*operands: Any, **keywords: Any) -> NoReturn:
    current_graph().lessons.makes_transposes = True
    raise Retrace


class _Transpose(RunTimeObject):
    """`matrix.T`, as long as it is only multiplied. For any other use, a host call makes it."""

    def __init__(self, matrix: Any) -> None:
        with not_tracing():
            class_ = type(type(real_of(matrix))((2, 2)).T)
        vars(self).update(_matrix=matrix, _class=class_)

    if not TYPE_CHECKING:
        __class__ = property(lambda self: self._class)
    __array_ufunc__ = None
    result_ = __getattr__ = __setattr__ = _make_transposes

    @property
    def shape(self) -> Any:
        return get_attribute(vars(self)["_matrix"], "shape")[::-1]


def _multiplying(method: str) -> Any:
    def multiply(transpose: _Transpose, /, *operands: Any) -> Any:
        product = _product(vars(transpose)["_matrix"], True, method, operands)
        return _make_transposes() if product is None else product

    return multiply


for _name in (
    *("getitem", "setitem", "iter", "len", "bool", "array", "str", "repr", "format", "reduce_ex"),
    *("neg", "abs", "round", "add", "radd", "sub", "rsub", "truediv", "rtruediv", "pow"),
    *("imul", "itruediv", "eq", "ne", "lt", "le", "gt", "ge"),
):
    setattr(_Transpose, f"__{_name}__", _make_transposes)
for _name in _MATRIX_METHODS:
    setattr(_Transpose, _name, _multiplying(_name))
