"""The parts of a host call's result, as a forecast describes them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from ngjit.ir.index import INT64_MAX
from ngjit.ir.linear import Index
from ngjit.ir.types import DType


@dataclass(frozen=True)
class Found:
    """An extent that only the call itself can tell."""

    bound: int = INT64_MAX


Extent: TypeAlias = "Index | Found"


@dataclass(frozen=True)
class Fixed:
    """None, a dtype or a type: the same at every run."""

    value: Any


@dataclass(frozen=True)
class Scalar:
    type: type
    dtype: DType


@dataclass(frozen=True)
class Fresh:
    dtype: DType
    extents: tuple[Extent, ...]
    order: tuple[int, ...]
    writeable: bool = True
    is_borrowed: bool = False  # the program gets a copy of an array that an object holds


@dataclass(frozen=True)
class Passed:
    """One of the array arguments itself, as `out=` is."""

    argument: int


@dataclass(frozen=True)
class ViewOf:
    argument: int
    dtype: DType
    extents: tuple[Extent, ...]
    steps: tuple[int, ...]


@dataclass(frozen=True)
class Made:
    """A new object, like `model`."""

    model: Any


@dataclass(frozen=True)
class OneOf:
    """A whole result whose type the data decides. Each alternative has a `Part` for each leaf."""

    alternatives: tuple[Any, ...]


Part: TypeAlias = Fixed | Scalar | Fresh | Passed | ViewOf | Made
