"""A host call that the runtime makes itself: it boxes the words, calls, and unboxes the result.

A `slot` is the position of a word. An array's words are its buffer, its offset in bytes, its
extents and its steps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ngjit.immutable import immutable


@immutable(eq=False)
class Held:
    """This very object."""

    value: object


@immutable()
class InWord:
    """The object whose address is in the slot."""

    slot: int


@immutable()
class Boxed:
    """A Python or NumPy scalar. A complex one has two words."""

    slot: int
    type: type
    dtype: np.dtype[Any]


def can_box(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" or dtype == np.complex128


@immutable()
class Viewed:
    """An array of the program's. An argument is a view of it, and a result is copied into it."""

    slot: int
    dtype: np.dtype[Any]
    ndim: int
    is_written: bool = True
    is_copied: bool = False  # as an argument, which the callee may then keep


@immutable()
class InCell:
    """An array in the cell whose address is in the slot. As an argument, it is taken out.

    As a result, the next words are each extent's least and greatest value in turn. The extents
    in `found`, a bit for each axis, go to the words from `extents_slot` on.
    """

    slot: int
    dtype: np.dtype[Any] | None = None
    ndim: int = 0
    found: int = 0
    extents_slot: int = 0


@immutable()
class Gathered:
    """A new tuple or list, or a dict of pairs."""

    type: type
    items: tuple[Given, ...]


@immutable()
class Within:
    """As a result, a view of one of the arguments, whose extents are taken as for `InCell`.

    After their limits come its steps. Its distance in units goes to the word after those found.
    """

    slot: int
    dtype: np.dtype[Any]
    ndim: int
    found: int
    extents_slot: int
    position: int
    unit: int


@immutable()
class Kept:
    """As a result, any object of this type. It goes to the cell whose address is in the slot."""

    slot: int
    type: type


@immutable()
class Returned:
    """As a result, one of the arguments itself."""

    position: int


Given: TypeAlias = Held | InWord | Boxed | Viewed | InCell | Gathered
Taken: TypeAlias = Held | Boxed | Viewed | InCell | Within | Kept | Returned


@immutable(eq=False)
class Direct:
    function: Callable[..., object]
    arguments: tuple[Given, ...]
    keywords: tuple[str, ...] = ()  # the names of the last arguments
    results: tuple[Taken, ...] | None = (Held(None),)  # None if only `take` can tell
    tuple_type: type | None = None  # None if there is one result
    take: Callable[..., None] | None = None
    """Gets the words' address, a result that is not plainly like `results`, and the arguments."""
    on_error: Callable[[BaseException], int] = lambda error: 0
    """Sees an exception of the function's, and gives 0."""
