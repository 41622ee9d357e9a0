"""A string as a read-only array of code points, and a character as one code point."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.signature import Source
from ngjit.frontend.control.array_forms import IndexForm
from ngjit.frontend.control.forms import Fixed, Form, Meeting
from ngjit.frontend.control.sequences import Axis, Counted
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import checked_position, current_graph, user_location
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import FUNCTIONS, TEXT_METHOD, apply_rule
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.container import TracedText
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import TracedScalar, as_index, as_python_int
from ngjit.frontend.values.storage import constant_array, new_array
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.frontend.values.variant import Variant, on_each_arm
from ngjit.immutable import immutable
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.index import INT64_MAX, greatest, index_of, index_val, least
from ngjit.ir.linear import Index, values_in
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import INT32, INT64, UINT8, DType
from ngjit.library import strings
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.common.native import bound_address, call_native
from ngjit.rules.common.subscripts import is_integer, sliced
from ngjit.rules.containers.items import HeldArray

EMPTY = -1  # as a character's code, for a variable that starts as ""


def encoded(text: str | bytes) -> np.ndarray[Any, Any]:
    if isinstance(text, bytes):
        return np.frombuffer(text, UINT8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), INT32)


def decoded(class_: type, codes: Any) -> Any:
    """From an array of codes, or from a character's one."""
    if not isinstance(codes, np.ndarray):
        return "" if codes == EMPTY else chr(codes)
    data = codes.tobytes()
    return class_(data if issubclass(class_, bytes) else data.decode("utf-32-le", "surrogatepass"))


def base_of(class_: type) -> type:
    return bytes if issubclass(class_, bytes) else str


def unit_of(class_: type) -> DType:
    return UINT8 if issubclass(class_, bytes) else INT32


def codes_of(text: Any) -> TracedArray:
    return text.codes_() if isinstance(text, Text) else constant_array(encoded(text))


def code_of(text: Any) -> Val | None:
    """That of a `str` which is sure to be no longer than one character."""
    if isinstance(text, Text):
        return text.code_ if isinstance(text, Character) else None
    is_short = type(text) is str and len(text) < 2
    return constant(ord(text) if text else EMPTY, INT32) if is_short else None


class Text(TracedText):
    """With a `source`, each call finds the whole of it there. `known` is its value in this one,
    and without a source in all."""

    def __init__(
        self, class_: type, codes: TracedArray, known: Any = None, source: Source | None = None
    ) -> None:
        current_graph().lessons.has_texts = True
        self.real_type, self._codes, self.known_, self.source_ = class_, codes, known, source

    def codes_(self) -> TracedArray:
        return self._codes

    def recipe_(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return functools.partial(decoded, self.real_type), (self._codes.restrided(),)

    def constant_(self) -> Any:
        if self.source_ is not None:
            current_graph().lessons.specialised.add(self.source_)
            raise Retrace
        if self.known_ is None:
            raise _needed(self.origins_())
        return self.known_

    def origins_(self) -> list[ir.Value]:
        return [] if self.known_ is not None else [parts(self._codes.read([0]))[0].value]

    def hash_(self) -> Any:
        return call_algorithm(strings.hash_of, self.codes_(), _hash_of_memory)

    def size_(self) -> Any:
        return as_python_int(self.codes_().extents[0])

    def counted_(self) -> Counted:
        return Counted([Axis(self.codes_().extents[0])], self._item_at)

    def form_(self, is_fixed: bool) -> Form:
        return TextForm(self.real_type, isinstance(self, Character), self if is_fixed else None)

    def holds_(self, item: Any) -> Any:
        return FUNCTIONS[TEXT_METHOD](self, "__contains__", item)

    def is_(self, other: Any) -> Any:
        return self is other or self.constant_() is other

    def array_(self, is_index: bool = False) -> Any:
        return self.constant_()

    def result_(self) -> Any:
        return self.constant_()

    def rule_for_(self, function: Any) -> None:
        return None

    def _item_at(self, position: Index) -> Any:
        is_table = self.source_ is None and self.known_ is not None
        if is_table and isinstance(position, int):
            return self.known_[position]
        with user_location():
            code = parts(self.codes_().read([position]))[0]
        if issubclass(self.real_type, bytes):
            return TracedScalar(convert_to_real(code, INT64), is_python=True)
        return Character(code, False, list(values_in(position)) if is_table else None)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is Variant:
            return on_each_arm(self.__getitem__, key)
        if isinstance(key, slice):
            part = sliced(self.codes_(), 0, key)
            is_dense = key.step is None or part.steps[0] == part.itemsize
            return Text(base_of(self.real_type), part if is_dense else copy_of(part))
        if not (is_integer(key) or isinstance(key, bool)):
            raise TypeError(f"string indices must be integers, not {key.__class__.__name__!r}")
        message = f"{'string ' * issubclass(self.real_type, str)}index out of range"
        with user_location():
            length = self.codes_().extents[0]
            position = checked_position(as_index(key), length, lambda *_: IndexError(message))
        return self._item_at(position)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.real_type, name):
            raise AttributeError(f"{self.real_type.__name__!r} object has no attribute {name!r}")
        return _Method(self, name)

    def __iter__(self) -> Iterator[Any]:
        return self.counted_().unrolled()

    def __len__(self) -> int:
        return operator.index(self.size_())

    def __bool__(self) -> bool:
        return bool(self.size_() > 0)

    def __contains__(self, item: Any) -> bool:
        return bool(self.holds_(item))

    def __add__(self, other: Any) -> Any:
        return _concatenated(self, other)

    def __radd__(self, other: Any) -> Any:
        return _concatenated(other, self)

    def __copy__(self, memo: Any = None) -> Any:
        return self

    __deepcopy__ = __copy__


@immutable(eq=False)
class _Method(RunTimeObject):
    text: Text
    name: str

    def result_(self) -> Any:
        return self.text.constant_()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return on_each_arm(FUNCTIONS[TEXT_METHOD], self.text, self.name, *args, **kwargs)


class Character(Text):
    """`origins` are the values that pick it from a constant string, if it comes from one."""

    def __init__(
        self, code: Val, may_be_empty: bool = True, origins: list[ir.Value] | None = None
    ) -> None:
        current_graph().lessons.has_texts = True
        self.real_type, self.known_, self.source_ = str, None, None
        self.code_, self.may_be_empty_, self._origins = code, may_be_empty, origins

    def _length(self) -> Index:
        if not self.may_be_empty_:
            return 1
        return least(greatest(index_of(convert_to_real(self.code_ >= 0, INT64).value), 0), 1)

    def codes_(self) -> TracedArray:
        codes = new_array([1], INT32)
        codes.write([0], self.code_)
        return codes.restrided(extents=[self._length()])

    def size_(self) -> Any:
        return as_python_int(self._length())

    def recipe_(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return functools.partial(decoded, str), (TracedScalar(self.code_),)

    def constant_(self) -> Any:
        if self.code_.known is None:
            raise _needed(self.origins_())
        return decoded(str, self.code_.known)

    def origins_(self) -> list[ir.Value]:
        return self._origins or [self.code_.value]


def _hash_of_memory(codes: TracedArray) -> TracedScalar:
    """By the function that CPython hashes strings with, which needs no GIL."""
    get_definition = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p))
    address = get_definition(("PyHash_GetFuncDef", ctypes.pythonapi))()[0]
    function, size = bound_address("hash_of_bytes", address), codes.extents[0] * codes.itemsize
    hash_ = call_native(function, codes, index_val(size), returns=INT64)
    return TracedScalar(hash_, is_python=True)


def _needed(values: list[ir.Value]) -> NeedsConstant:
    return NeedsConstant(
        values, "For this use, a string", "Work on its code points, which ord() gives."
    )


def _are_alike(left: Any, right: Any) -> bool:
    return any(isinstance(left, each) and isinstance(right, each) for each in (str, bytes))


def _concatenated(left: Any, right: Any) -> Any:
    if not _are_alike(left, right):
        return NotImplemented
    joined = apply_rule(np.concatenate, [codes_of(left), codes_of(right)])
    return Text(base_of(left.__class__), joined)


def _compared(relation: Any, left: Text, right: Any) -> Any:
    if not _are_alike(left, right):
        return (
            relation(left.constant_(), right) if isinstance(right, np.ndarray) else NotImplemented
        )
    if (
        left.source_ is not None and not isinstance(right, Text) and right
    ):  # an option, by its looks
        left.constant_()
    first, second = code_of(left), code_of(right)
    if first is not None and second is not None:
        return apply_rule(bool, relation(TracedScalar(first), TracedScalar(second)))
    return relation(call_algorithm(strings.order, codes_of(left), codes_of(right)), 0)


def _on_constant(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda text, *operands: function(text.constant_(), *operands)


for _relation in operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge:
    setattr(
        Text,
        f"__{_relation.__name__}__",
        lambda a, b, relation=_relation: _compared(relation, a, b),
    )
_NEED_CONSTANTS: tuple[Any, ...] = (hash, str, repr, format, int, float, operator.mod, operator.mul)
for _function in _NEED_CONSTANTS:
    setattr(Text, f"__{_function.__name__}__", _on_constant(_function))
Text.__rmul__ = _on_constant(operator.mul)  # type: ignore[attr-defined]


@immutable(eq=False)
class TextForm(Form):
    """A character passes on its code, and a longer string its codes' place in the heap."""

    class_: type
    is_character: bool
    fixed: Text | None = None  # if it is the same on every path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TextForm) and all(
            map(operator.is_, vars(self).values(), vars(other).values())
        )

    @property
    def kind(self) -> Any:
        return TextForm, self.class_

    @property
    def array(self) -> HeldArray:
        unit = unit_of(self.class_)
        extent, offset = IndexForm(None, 1, INT64_MAX), IndexForm(None, unit.itemsize, None)
        return HeldArray(unit, False, (extent, IndexForm(unit.itemsize, 1, None), offset))

    def admits(self, value: Any) -> bool:
        if isinstance(value, Text):
            return value.real_type is self.class_
        return self.fixed is None and self.with_constant(Fixed(value)) == self

    def join(self, other: TextForm, meeting: Meeting) -> Form:
        is_character = self.is_character and other.is_character
        return self if self == other else TextForm(self.class_, is_character)

    def with_constant(self, other: Form) -> Form | None:
        if not (isinstance(other, Fixed) and type(other.value) is self.class_):
            return None
        is_short = isinstance(other.value, str) and len(other.value) < 2
        return TextForm(self.class_, self.is_character and is_short)

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.fixed is not None:
            return []
        if not self.is_character:
            return self.array.flatten(value if value is IRRELEVANT else codes_of(value))
        code = code_of("" if value is IRRELEVANT else value)
        assert code is not None
        return [code.value]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.fixed is not None:
            return self.fixed
        if self.is_character:
            return Character(Val(next(values), INT32))
        codes = self.array.rebuild(values)  # which nothing writes, so its aliases do not matter
        return Text(self.class_, codes.restrided(buffer=Buffer(codes.buffer.value)))

    def __str__(self) -> str:
        return f"a {self.class_.__name__}"
