"""The parts of a host call's result, as a forecast describes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.purity import is_singleton
from ngjit.frontend.outside.reach import is_shared, share_memory
from ngjit.frontend.values.scalar import PYTHON_DTYPES
from ngjit.immutable import immutable
from ngjit.ir.index import INT64_MAX
from ngjit.ir.linear import Index
from ngjit.ir.types import DType, is_supported
from ngjit.rules.host import catalog


@immutable()
class Found:
    """An extent that only the call itself can tell."""

    bound: int = INT64_MAX


Extent: TypeAlias = "Index | Found"


@immutable()
class Fixed:
    """None, a dtype, a type, a text or a marker: the same at every run."""

    value: Any

    def matches(self, result: Any) -> bool:
        value = self.value
        return result is value or (type(result) is type(value) and (result == value) is True)


@immutable()
class Scalar:
    type: type
    dtype: DType


@immutable()
class Fresh:
    dtype: DType
    extents: tuple[Extent, ...]
    order: tuple[int, ...]
    writeable: bool = True
    is_borrowed: bool = False  # the program gets a copy of an array that an object holds


@immutable()
class Passed:
    """One of the array arguments itself, as `out=` is."""

    argument: int


@immutable()
class ViewOf:
    argument: int
    dtype: DType
    extents: tuple[Extent, ...]
    steps: tuple[int, ...]


@immutable()
class Made:
    """A new object, like `model`."""

    model: Any
    shared: tuple[int, ...] = ()  # the arguments, among all leaves, whose memory it shares


@immutable()
class Same:
    """One of the objects among the arguments itself, as a method that returns `self` gives."""

    leaf: int


@immutable()
class OneOf:
    """A whole result whose type the data decides. Each alternative has a `Part` for each leaf."""

    alternatives: tuple[Any, ...]


Part: TypeAlias = Fixed | Scalar | Fresh | Passed | ViewOf | Made | Same


class UnholdableError(UnsupportedError):
    """A result, such as an iterator, that compiled code cannot hold."""


def part_for(value: Any, arguments: Sequence[Any] = ()) -> Part:
    """What one result of a call with these arguments tells of them all, if they are the same."""
    if type(value) is int and value.bit_length() > 64:  # such as a generator's state
        return Made(value)
    if type(value) in PYTHON_DTYPES:  # before the singletons, of which True is one
        return Scalar(type(value), PYTHON_DTYPES[type(value)])
    if isinstance(value, np.generic) and is_supported(value.dtype) and not value.dtype.names:
        return Scalar(type(value), value.dtype)
    if value is None or isinstance(value, np.dtype | type | str | bytes) or is_singleton(value):
        return Fixed(value)
    if type(value) is np.ndarray and is_supported(value.dtype):
        order = sorted(range(value.ndim), key=lambda axis: -abs(value.strides[axis]))
        is_borrowed = is_shared(value, [x for x in arguments if type(x) is not np.ndarray])
        return Fresh(value.dtype, value.shape, tuple(order), value.flags.writeable, is_borrowed)
    if not catalog.can_be_held(value):
        raise UnholdableError(
            f"returns a {type(value).__name__}, which compiled code cannot hold.",
            "Wrap it in ngjit.ops.host_call, with a function that returns arrays and numbers.",
        )
    if isinstance(value, catalog.GENERATOR_TYPES):
        return Made(value)
    for at, each in enumerate(arguments):
        if each is value and not catalog.is_python_data(value):
            return Same(at)
    return Made(value, tuple(at for at, x in enumerate(arguments) if share_memory(value, x)))
