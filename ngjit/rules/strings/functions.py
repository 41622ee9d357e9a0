"""Where run-time strings come from, their methods, and the functions that are given one."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.contract.signature import Converted, HasType, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.outside.effects import is_impure, is_listed, owner_of
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.graph import check
from ngjit.frontend.recording.registry import TEXT, TEXT_CALL, TEXT_METHOD, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.compound import code_units
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.primitives import copy_of
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.storage import constant_array
from ngjit.frontend.values.variant import on_each_arm
from ngjit.immutable import immutable
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.index import greatest, index_of, index_val
from ngjit.ir.linear import values_in
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT32, INT64
from ngjit.library import strings
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.strings import tables
from ngjit.rules.strings.text import (
    EMPTY,
    Character,
    Text,
    base_of,
    codes_of,
    encoded,
    unit_of,
)
from ngjit.trees import leaves, map_leaves

_TESTS = ("isalpha", "isalnum", "isdigit", "isdecimal", "isspace", "isupper", "islower")
_LAST_CASED = 0x1FFFF  # Unicode has no letters with two cases beyond its first two planes
# These hold, count or compare what they are given, or go through it, which a text does for itself.
_TAKE_TEXTS = (
    *(len, bool, type, isinstance, enumerate, zip, reversed, iter, next, map, filter),
    *(min, max, sum, any, all, list, tuple, sorted, set, dict),
)
_CONTAINER_PACKAGES = ("itertools", "collections", "heapq", "bisect", "operator", "copy")


@rule(TEXT)
def text_of(value: Any, source: Source | None = None) -> Text:
    """For a constant, for an input at `source`, or for a 0-d array of strings."""
    if isinstance(value, TracedArray):
        codes = copy_of(code_units(value), unit_of(value.dtype.type))
        return Text(value.dtype.type, codes[: call_algorithm(strings.used_length, codes)])
    if source is None:
        return Text(type(value), codes_of(value), value)
    inputs, array_source = current_inputs(), Converted(source, encoded)
    inputs.guard(HasType(source, type(value)))
    inputs.graph.sizes.expect(array_source)
    return Text(type(value), inputs.arrays.add(encoded(value), array_source), value, source)


@immutable()
class _Call:
    """A method with its arguments, which is equal from one attempt at a trace to the next."""

    name: str
    args: tuple[Any, ...]

    def __call__(self, text: Any) -> Any:
        return getattr(text, self.name)(
            *(dict(x) if type(x) is frozenset else x for x in self.args)
        )


def _called_by_guard(text: Text, source: Source, name: str, args: tuple[Any, ...]) -> Any:
    """A method of an argument runs before the program does, and its result is one more input."""
    method = _Call(name, tuple(frozenset(x.items()) if type(x) is dict else x for x in args))
    try:
        result = method(text.known_)
    except (ValueError, TypeError, LookupError):
        return text.constant_()
    return current_inputs().lift(result, Converted(source, method))


@rule(TEXT_METHOD)
def call_method(text: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """`text` may be a constant, if an argument is none."""
    is_plain = all(type(each) in (str, bytes, int, type(None)) for each in leaves(args))
    if isinstance(text, Text) and text.source_ and is_plain and not kwargs and name != "join":
        return _called_by_guard(text, text.source_, name, args)
    if isinstance(text, Character) and not (args or kwargs):
        if name in _TESTS:
            return TracedScalar(_looked_up(_test_table(name), text.code_), is_python=True)
        if name in ("upper", "lower"):
            return _with_case(text, name)
    if name == "item" and text.__class__ in (np.str_, np.bytes_):
        return text[:]
    if name == "join" and len(args) == 1:
        return _joined(text, args[0])
    if args and not kwargs and (found := _search(text, name, *args)) is not None:
        return found
    text, args, kwargs = _with_constants((text, args, kwargs))
    return getattr(text, name)(*args, **kwargs)


def _search(text: Any, name: str, part: Any, *start: Any) -> Any:
    if not isinstance(part, base_of(text.__class__)) or len(start) > (name in ("find", "index")):
        return None
    if name in ("startswith", "endswith"):
        whole, codes = codes_of(text), codes_of(part)
        at = 0 if name == "startswith" else whole.size - codes.size
        return call_algorithm(strings.occurs_at, whole, codes, at)
    if name == "count":
        return call_algorithm(strings.count, codes_of(text), codes_of(part))
    if name not in ("find", "index", "__contains__"):
        return None
    if isinstance(part, Character) and type(text) is str and not start:
        places = {each: text.find(each) for each in ("", *text)}
        found = tables.number_for(part, places, -1)
    else:
        found = call_algorithm(strings.find, codes_of(text), codes_of(part), *start)
    if name == "index":
        check(index_val(as_index(found)) >= 0, lambda: ValueError("substring not found"))
    return found >= 0 if name == "__contains__" else found


def _joined(separator: Any, pieces: Any) -> Text:
    class_ = base_of(separator.__class__)

    def piece_codes(piece: Any) -> TracedArray:
        if not isinstance(piece, class_):
            raise TypeError(f"expected {class_.__name__} instance, not {piece.__class__.__name__}")
        return codes_of(piece)

    pieces = pieces if isinstance(pieces, Container | list | tuple) else call(list, pieces)
    each_arm = functools.partial(on_each_arm, piece_codes)
    return Text(class_, call_algorithm(strings.join, codes_of(separator), pieces, each_arm))


def _looked_up(table: np.ndarray[Any, Any], code: Val) -> Val:
    """The table starts with the item for the empty string."""
    position = greatest(index_of(convert_to_real(code, INT64).value) - EMPTY, 0)
    return parts(constant_array(table).read([position]))[0]


@functools.cache
def _test_table(name: str) -> np.ndarray[Any, Any]:
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    return np.append(False, getattr(np.strings, name)(characters))


@functools.cache
def _case_table(name: str) -> np.ndarray[Any, Any]:
    """Below `EMPTY` for the few that become several characters, as the German sharp s does."""
    table = np.arange(EMPTY, sys.maxunicode + 1, dtype=INT32)
    changed = map(getattr(str, name), map(chr, range(_LAST_CASED)))
    table[1 : _LAST_CASED + 1] = [ord(x) if len(x) == 1 else EMPTY - 1 for x in changed]
    return table


def _with_case(character: Character, name: str) -> Character:
    def refusal(code: int) -> Exception:
        return UnsupportedError(
            f"{chr(code)!r}.{name}() has several characters.", "Convert the whole string first."
        )

    code = _looked_up(_case_table(name), character.code_)
    check(code >= EMPTY, refusal, character.code_)
    return Character(code, character.may_be_empty_)


def _ord(text: Text) -> Any:
    message = "ord() expected a character, but string of length {} found"
    length = as_index(text.size_())
    if length != 1:
        check(index_val(length).equals(1), lambda n: TypeError(message.format(n)), length)
    code = text.code_ if isinstance(text, Character) else text.codes_().read([0])
    return TracedScalar(convert_to_real(code, INT64), is_python=True)


def _chr(number: TracedScalar) -> Character:
    code = index_val(as_index(number))
    is_valid = (code >= 0) & (code <= sys.maxunicode)
    check(is_valid, lambda: ValueError("chr() arg not in range(0x110000)"))
    return Character(convert_to_real(code, INT32), False)


def _digit(character: Character) -> TracedScalar:
    def error(code: int) -> Exception:
        text = "" if code == EMPTY else chr(code)
        if text.isdecimal():
            return UnsupportedError(f"int({text!r}) is not supported: only the ASCII digits are.")
        return ValueError(f"invalid literal for int() with base 10: {text!r}")

    digit = convert_to_real(character.code_, INT64) - ord("0")
    check((digit >= 0) & (digit <= 9), error, character.code_)
    return TracedScalar(digit, is_python=True)


def _with_constants(tree: Any) -> Any:
    return map_leaves(lambda each: each.constant_() if isinstance(each, Text) else each, tree)


@rule(TEXT_CALL)
def call_with_texts(
    otherwise: Callable[..., Any], function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Call a library's function. One that would look inside a text gets it as a constant."""
    owner, first = owner_of(function), next(iter(args), None)
    if function is chr and isinstance(first, TracedScalar):
        is_data = is_out_of_reach(values_in(as_index(first)))
        return _chr(first) if is_data else otherwise(function, args, kwargs)
    if type(owner) in (str, bytes) and function.__name__ == "join" and len(args) == 1:
        pieces = first if isinstance(first, Container | list | tuple) else call(list, first)
        return _joined(owner, pieces) if contains_traced(pieces) else owner.join(pieces)
    if not any(isinstance(each, Text) for each in leaves((args, kwargs))):
        return otherwise(function, args, kwargs)
    if type(owner) in (str, bytes):
        return call_method(owner, function.__name__, *args, **kwargs)
    if isinstance(first, Text) and (compiled := _compiled_call(function, *args, **kwargs)):
        return compiled()
    is_holder = isinstance(owner, Container | list | dict | set | frozenset)
    is_shallow = is_listed(function, _CONTAINER_PACKAGES) or any(function is x for x in _TAKE_TEXTS)
    is_own = is_listed(function, ("ngjit",)) and owner is None
    if not (is_holder or is_shallow or is_own or is_impure(function)):
        args, kwargs = _with_constants((args, kwargs))
    try:
        return otherwise(function, args, kwargs)
    except TypeError:
        _with_constants((args, kwargs))  # it may take no stand-in, as `attrgetter` does not
        raise


def _compiled_call(function: Any, text: Text, /, *args: Any, **kwargs: Any) -> Any:
    is_alone = not (args or kwargs)
    if function is ord and is_alone:
        return lambda: _ord(text)
    if function is int and is_alone and isinstance(text, Character):
        return lambda: _digit(text)
    if function is text.real_type and is_alone:
        return lambda: text
    if function is np.frombuffer and text.real_type is bytes and len(args) + len(kwargs) == 1:
        dtype = args[0] if args else kwargs.get("dtype")
        return dtype is not None and (lambda: text.codes_().restrided(writeable=False).view(dtype))
    return None
