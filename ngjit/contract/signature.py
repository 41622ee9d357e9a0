"""What a traced program assumes of the Python world, what it takes from it and what it gives back.

The tracer writes a `Signature`, and the runtime's native entry carries it out at every call:
follow each source, test each guard in order, fill one word per parameter, run, build the result.
Arguments, globals, closure cells and attributes are all just sources.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, Literal, TypeAlias

import numpy as np

from ngjit.contract.direct import Direct
from ngjit.immutable import immutable

# Sources: where an object is found at call time. One that cannot be followed fails its guard.


@immutable()
class Argument:
    """Positional arguments are numbered first, then keyword ones in the order passed."""

    position: int
    name: str = field(compare=False)


@immutable()
class Held:
    """An object that the signature keeps, such as a module's globals or a closure cell."""

    identity: int
    held: object = field(compare=False)
    name: str = field(compare=False)


@immutable()
class Item:
    """`parent[key]`, of a dict, list or tuple, as the built-in type looks it up."""

    parent: Source
    key: Any


@immutable()
class Attribute:
    """`getattr(parent, name)`."""

    parent: Source
    name: str


@immutable()
class Converted:
    """`convert(parent)`, such as an array over a string. It costs a Python call."""

    parent: Source
    convert: Callable[[Any], Any]


Source: TypeAlias = Argument | Held | Item | Attribute | Converted


def path_of(source: Source) -> list[Source]:
    """From the argument or held object down to the source."""
    return [source] if isinstance(source, Argument | Held) else [*path_of(source.parent), source]


def is_passed(source: Source) -> bool:
    """Is it an argument, or a part of one?"""
    return isinstance(path_of(source)[0], Argument)


# Formulas: integers that the entry computes, so that one program can serve many sizes.


@immutable()
class Measure:
    """An extent or a stride, in bytes, of an array with an earlier `IsArray`; or an int itself."""

    source: Source
    what: Literal["extent", "stride", "value"]
    axis: int = 0


@immutable(eq=False)
class Computed:
    """`at_most` gives 0 or 1, and the others are `arith`'s. A divisor is positive."""

    name: Literal["addi", "muli", "minsi", "maxsi", "floordivsi", "at_most"]
    left: Formula
    right: Formula


Formula: TypeAlias = int | Measure | Computed

# Guards: what must still be true for the program to be right.


@immutable(eq=False)
class Is:
    source: Source
    expected: object


@immutable(eq=False)
class Equals:
    """The same type and an equal value. Floats must have the same bits."""

    source: Source
    expected: object


@immutable()
class HasType:
    source: Source
    expected: type


@immutable()
class HasLength:
    source: Source
    expected: int


@immutable()
class HasKeys:
    """A dict has these keys, in this order."""

    source: Source
    expected: tuple[Any, ...]


@immutable()
class Absent:
    """The source cannot be followed: no global shadows a built-in, or `hasattr` is false."""

    source: Source


@immutable()
class IsArray:
    """Strides of axes shorter than 2 are not compared. None accepts any value."""

    source: Source
    type: type
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    aligned: bool
    writeable: bool | None


@immutable(eq=False)
class Holds:
    """`low <= value <= high`, of sizes. The source is one that they come from."""

    source: Source
    low: Formula
    value: Formula
    high: Formula


@immutable()
class SameObject:
    source: Source
    other: Source
    expected: bool


@immutable()
class Disjoint:
    """The byte range of no written array meets that of an array in another group.

    A group is the arrays that share a buffer. Each has an earlier `IsArray`.
    """

    written: tuple[tuple[Source, ...], ...]
    read: tuple[tuple[Source, ...], ...] = ()

    @property
    def source(self) -> Source:
        return self.written[0][0]


@immutable()
class Apart:
    """The data of `other` starts this many bytes after that of `source`."""

    source: Source
    other: Source
    distance: int


@immutable(eq=False)
class Satisfies:
    """Any other condition, at the price of a Python call."""

    source: Source
    test: Callable[[Any], bool]


Guard: TypeAlias = (
    Is
    | Equals
    | HasType
    | HasLength
    | HasKeys
    | Absent
    | IsArray
    | Holds
    | SameObject
    | Disjoint
    | Apart
    | Satisfies
)

# Parameters: one word, and one argument of the traced function, each.


@immutable()
class ArrayData:
    """The array's data pointer plus `offset` bytes. The source has an `IsArray` guard."""

    source: Source
    offset: Formula


@immutable()
class ScalarValue:
    """A Python or NumPy scalar, or part 1, the imaginary one, of a complex scalar.

    The source has a `HasType` guard. A Python int outside int64 fails like a guard.
    """

    source: Source
    type: type
    part: int = 0


@immutable()
class SizeValue:
    """A size that varies from call to call."""

    source: Source
    formula: Formula


@immutable()
class ObjectAt:
    """The object itself, for host calls and `Rebuilt`. Its word is its address."""

    source: Source


@immutable()
class NewArray:
    """A gapless array that the entry allocates, and which owns its data."""

    dtype: np.dtype[Any]
    shape: tuple[Formula, ...]
    strides: tuple[Formula, ...]


@immutable()
class NewScalar:
    """A pointer to 16 bytes, which the entry then boxes as this Python or NumPy scalar type."""

    type: type


Parameter: TypeAlias = ArrayData | ScalarValue | SizeValue | ObjectAt | NewArray | NewScalar

# Results.


@immutable(eq=False)
class Constant:
    value: object


@immutable()
class ParameterObject:
    """The Python object behind a parameter: the argument, the new array, the boxed scalar."""

    position: int


@immutable()
class Raised:
    """In `on_failure`, the exception that ended the program."""


@immutable()
class TupleOf:
    items: tuple[Result, ...]


@immutable(eq=False)
class Rebuilt:
    """`build(*parts)`: containers, and changes to the caller's objects."""

    build: Callable[..., object]
    parts: tuple[Result, ...]


@immutable(eq=False)
class ViewOf(Rebuilt):
    """A view, which the entry makes without calling `build`. It is no more writeable than its base.

    The parts are the base, the distance from its data in bytes, the shape and the strides.
    """

    dtype: np.dtype[Any]
    writeable: bool


Result: TypeAlias = Constant | ParameterObject | Raised | TupleOf | Rebuilt

Failure: TypeAlias = Callable[[Sequence[int]], BaseException]
"""Makes the exception from the frame's failure words, read as signed integers."""


@immutable(eq=False)
class HostCall:
    """`run` gets the address of the call's words, with the GIL held, or describes the call."""

    description: str
    run: Callable[[int], None] | Direct
    may_raise: bool = True  # False if only Ctrl-C can stop it, so that a `try` has nothing to catch
    is_repeatable: bool = False  # the caller could not tell if it were made twice


class Restart(BaseException):
    """Raised by a host call, before the program has had any effect: it does not fit after all."""


@immutable(eq=False)
class NativeCall:
    """A host call of machine code that `owner` keeps alive: `int64 run(call, entry, words)`.

    It runs with the GIL held. It gives 0, or sets an exception and gives `INTERRUPTED`.
    """

    description: str
    address: int
    owner: object


@immutable(eq=False)
class Caught:
    """A host call with one more result word, at `slot`, which is 0 unless it raises.

    It is then `clause(exception)`, and the program goes on. If that is 0 too, the program ends.
    """

    call: AnyHostCall
    slot: int
    clause: Callable[[BaseException], int]

    @property
    def description(self) -> str:
        return self.call.description


AnyHostCall: TypeAlias = Caught | HostCall | NativeCall
"""A program with host calls holds the GIL, so they may only be made outside parallel loops."""


@immutable(eq=False)
class NativeSymbol:
    """Code or data that the program's machine code knows only by name. `owner` keeps it alive."""

    name: str
    address: int
    owner: object


@immutable(eq=False)
class Signature:
    positional: int
    keywords: tuple[str, ...]
    guards: tuple[Guard, ...]
    parameters: tuple[Parameter, ...]
    result: Result
    failures: tuple[Failure, ...] = ()
    host_calls: tuple[AnyHostCall, ...] = ()  # `ngjit_host`'s callee counts these from 0
    on_failure: Result | None = None
    """Built and dropped if the program runs and ends in an exception. Unwritten scalars are 0.

    An exception from building it takes the place of the first.
    """
    lock: Source | None = None
    """Taken once the guards hold, which are then tested again, and held until all is built."""
    symbols: tuple[NativeSymbol, ...] = ()

    @property
    def is_general(self) -> bool:
        return any(isinstance(each, SizeValue) for each in self.parameters)


class Compiled:
    """The base of decorated functions, by which the tracer knows to inline `py_func`."""

    py_func: Callable[..., Any]
