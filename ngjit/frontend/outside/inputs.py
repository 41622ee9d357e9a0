"""Lifting: what the traced code gets in place of each object that it takes from outside.

An array becomes a parameter, a number a parameter or a guarded constant, a container a copy with
lifted items, and an instance a proxy that lifts each attribute when it is read. The real objects
are never changed while tracing, so a retrace repeats nothing.
"""

from __future__ import annotations

import array
import collections
import enum
import functools
import io
import random
import sys
import types
import weakref
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ngjit.contract.signature import (
    Argument,
    Attribute,
    Converted,
    Equals,
    Guard,
    HasKeys,
    HasLength,
    HasType,
    Held,
    Is,
    Item,
    Measure,
    SameObject,
    Satisfies,
    ScalarValue,
    Source,
    is_passed,
    path_of,
)
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.contents import (
    MAX_SEPARATE_NUMBERS,
    contents_of,
    exact_items,
    fingerprint,
    holds_items,
    holds_no_strings,
    holds_numbers,
    is_data,
    is_named_tuple,
    is_number,
    shallow_copy,
)
from ngjit.frontend.outside.effects import owner_of
from ngjit.frontend.outside.exact_values import (
    decimal_context_guard,
    is_of_decimal,
    own_attributes,
    subclass_guard,
    value_guard,
)
from ngjit.frontend.outside.input_arrays import PASS_PLAIN_ARRAYS, InputArrays
from ngjit.frontend.outside.provenance import (
    is_numba_function,
    is_record,
    is_user_class,
    is_user_function,
    package_of,
)
from ngjit.frontend.outside.proxies import (
    Exposed,
    Foreign,
    Instance,
    Proxy,
    proxy_for,
    real_of,
    unexposed,
)
from ngjit.frontend.outside.purity import is_singleton, is_stateless
from ngjit.frontend.outside.reach import has_schema, is_array_like, is_sparse_matrix, schema_of
from ngjit.frontend.recording.creations import Outside, note_creation, promote_at
from ngjit.frontend.recording.graph import Graph, current_graph
from ngjit.frontend.recording.registry import CONTAINERS, FUNCTIONS, HOST_OBJECT, TEXT
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.traced import HostObject, Traced
from ngjit.ir.casts import from_parts
from ngjit.ir.index import index_val
from ngjit.ir.scalar import Val
from ngjit.ir.types import (
    real_dtype,
    scalar_type,
)

MAX_INPUTS = 10_000  # each costs a guard at every call
MAX_NESTING = 32  # of containers and attributes; far more than data has unless it is a chain
RANDOM_STATES = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
_FLAT_CONTAINERS = (set, bytearray, array.array, collections.deque)
_SETTINGS = ((collections.deque, "maxlen"), (array.array, "typecode"))
_FIXED = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc, enum.Enum, bool, type(None))
_PLACEHOLDER = getattr(functools, "Placeholder", None)  # from Python 3.14


@dataclass(eq=False)
class Known:
    """An outside object that has an identity, and where each call finds it."""

    real: Any
    source: Source
    stand_in: Any = None  # None for a container that has not been copied yet
    contents: list[Any] | None = None  # of a copied container, as it was lifted
    appended: list[Any] = field(default_factory=list)  # to a list that has not been copied
    log: Any = None  # the run-time list that takes the place of `appended`
    effect: Callable[[], Any] | None = None  # gives what carries out a run-time container's changes


def held(value: Any, name: str = "") -> Held:
    is_named = isinstance(value, type | types.FunctionType | types.ModuleType)
    return Held(id(value), value, name or (value if is_named else type(value)).__name__)


class Inputs:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.arrays = InputArrays(graph)
        self.known: dict[int, Known] = {}
        """By the identity of the real object; arrays and tuples are not here."""
        self.constant_texts: list[Any] = []  # arguments that could be run-time strings instead
        self.writes: dict[Hashable, Any] = {}
        self.unreadable: dict[Hashable, str] = {}  # places that change at run time, with a refusal
        self.places_read: set[Hashable] = set()
        self.array_holders: list[Any] = []  # run-time containers with the caller's own arrays
        self.exposed: dict[int, Any] = {}
        self.call_depth = self.call_count = 0
        self.callers_exception = sys.exception()  # if the call is made in an `except` block
        self.callers_error_modes: Any = np.geterr()
        self._decimal_context = decimal_context_guard()
        self._lifted: dict[Source, Any] = {}
        self._origins: dict[int, Known] = {}
        self._guarded: set[tuple[Any, ...]] = set()

    def guard(self, guard: Guard) -> None:
        """Add a guard, unless its source already has one of the kind."""
        key = (type(guard), guard.source, getattr(guard, "other", None))
        is_trivial = isinstance(guard.source, Held) and isinstance(guard, Is | HasType)
        if key not in self._guarded and not is_trivial:
            self._guarded.add(key)
            self.graph.guards.append(guard)

    def origin(self, value: Any) -> Known | None:
        """The outside object that this value is, or stands for."""
        return self._origins.get(id(unexposed(value)))

    def source_of_number(self, scalar: TracedScalar) -> Source | None:
        return next((source for source, each in self._lifted.items() if each is scalar), None)

    def pin(self, value: Any) -> None:
        """From now on it matters which object this is, and not only what it holds."""
        if known := self.origin(value):
            self.guard(Is(known.source, known.real))

    def lift(self, value: Any, source: Source) -> Any:
        if issubclass(
            type(value), Traced | Proxy | HostObject
        ):  # kept by an object that this trace made
            if isinstance(value, Traced):
                value.ensure_live()
            return value
        if source not in self._lifted:
            if len(self._lifted) >= MAX_INPUTS or len(path_of(source)) > MAX_NESTING:
                raise UnsupportedError(
                    f"This function reads more than {MAX_INPUTS:,} objects, "
                    f"or objects nested more than {MAX_NESTING} deep.",
                    "Gather the data into arrays.",
                )
            self._lifted[source] = self._lift(value, source)
        return self._lifted[source]

    def know(self, value: Any, source: Source, guard: Guard | None = None) -> Known:
        """Register an object under `guard`, by default its type, or find it registered."""
        if known := self.known.get(id(value)):
            if known.source != source:
                self.guard(SameObject(source, known.source, True))
            return known
        self.guard(guard or HasType(source, type(value)))
        self.known[id(value)] = Known(value, source)
        return self.known[id(value)]

    def stand(self, known: Known, stand_in: Any) -> Any:
        if known.stand_in is None:
            known.stand_in = stand_in
            self._origins[id(stand_in)] = known
        return known.stand_in

    def _lift(self, value: Any, source: Source) -> Any:
        if is_of_decimal(value):
            self.guard(self._decimal_context)
        if is_array_like(type(value)) and not is_user_class(type(value)):
            return self._array_like(value, source)
        if isinstance(value, np.ndarray):
            return self.stand(Known(value, source), self.arrays.add(value, source))
        if type(value) in (str, bytes, np.str_, np.bytes_) and self._may_be_text(source):
            if self.graph.lessons.reads_texts:
                return self.stand(Known(value, source), FUNCTIONS[TEXT](value, source))
            self.constant_texts.append(value)
        if type(value) is np.void and holds_no_strings(value.dtype):
            self.guard(HasType(source, np.void))
            array = self.arrays.add(np.asarray(value), Converted(source, np.asarray))
            return self.stand(Known(value, source), array.only_item())
        if type(value) in (np.datetime64, np.timedelta64) and self.graph.has_python:
            self.guard(Equals(Attribute(source, "dtype"), value.dtype))
            return self._number(value, source)
        if is_number(value):
            return self._number(value, source)
        if isinstance(value, types.MethodType | types.BuiltinMethodType | functools.partial):
            return self._bound_callable(value, source)
        if isinstance(value, _FIXED) or value is _PLACEHOLDER or is_numba_function(value):
            return self._constant(Is(source, value))
        if type(value) is tuple or (is_named_tuple(value) and not own_attributes(value)):
            return self._tuple(value, source)
        if isinstance(value, (list, dict, *_FLAT_CONTAINERS)):
            return self.copy_of(self.know(value, source))
        if isinstance(value, types.FunctionType):
            return self._function(value, source)
        if is_sparse_matrix(value):
            return self._sparse_matrix(value, source)
        is_opaque = isinstance(value, RANDOM_STATES) or id(value) in self.graph.lessons.changing
        if is_record(type(value)) and not is_opaque:
            return self.stand(self.know(value, source), proxy_for(value, Instance))
        return self._library_object(value, source)

    def _array_like(self, value: Any, source: Source) -> Any:
        if is_singleton(value):
            return self._constant(Is(source, value))
        known = self.know(value, source)
        self.guard(Satisfies(known.source, functools.partial(has_schema, schema_of(value))))
        return self.stand(known, FUNCTIONS[HOST_OBJECT](value, known.source))

    def _may_be_text(self, source: Source) -> bool:
        is_fixed = source in self.graph.lessons.specialised or not self.graph.has_python
        return is_passed(source) and not is_fixed

    def _constant(self, guard: Is | Equals) -> Any:
        self.guard(guard)
        return guard.expected

    def _number(self, value: Any, source: Source) -> Any:
        sizes, measure = self.graph.sizes, Measure(source, "value")
        is_likely = is_passed(source) and source in self.graph.lessons.specialised
        is_whole = type(value) in (int, np.int64)
        if is_whole and sizes.varies(measure, int(value), is_likely):
            self.guard(HasType(source, type(value)))
            sizes.note(measure, int(value))
            return TracedScalar(index_val(sizes.symbol(measure)), type(value) is int)
        if not self._varies(value, source):
            if is_whole and source in self.graph.lessons.specialised:
                sizes.note(measure, int(value))
            return self._constant(Equals(source, value))
        type_ = type(value)
        self.guard(HasType(source, type_))
        self.graph.scalar_inputs[source] = value
        dtype = value.dtype if isinstance(value, np.generic) else PYTHON_DTYPES[type_]
        real = real_dtype(dtype)
        parameters = [ScalarValue(source, type_, part) for part in range(1 + (dtype.kind == "c"))]
        values = [self.graph.add_parameter(each, scalar_type(real)) for each in parameters]
        return TracedScalar(from_parts([Val(v, real) for v in values]), type_ in PYTHON_DTYPES)

    def _varies(self, value: Any, source: Source) -> bool:
        """Arguments vary. The rest, and an argument's integer attributes, must first be seen to."""
        history, path = self.graph.history, path_of(source)
        if source in self.graph.lessons.specialised:
            return False
        is_size = np.asarray(value).dtype.kind in "iu" and Attribute in map(type, path)
        if isinstance(path[0], Argument) and not is_size:
            return True
        if history.seen.setdefault(source, repr(value)) != repr(value):
            history.varying.add(source)
        return source in history.varying

    def _items(self, sequence: Any, source: Source) -> list[Any]:
        if len(sequence) > MAX_SEPARATE_NUMBERS and all(map(is_number, sequence)):
            self.guard(Satisfies(source, functools.partial(holds_numbers, fingerprint(sequence))))
            return list(sequence)
        self.guard(HasLength(source, len(sequence)))
        return [self.lift(item, Item(source, at)) for at, item in enumerate(sequence)]

    def _tuple(self, value: tuple[Any, ...], source: Source) -> Any:
        self.guard(HasType(source, type(value)))
        if hasattr(value, "__dict__"):
            self.guard(HasLength(Attribute(source, "__dict__"), 0))
        lifted = tuple.__new__(type(value), self._items(value, source))
        return self.stand(Known(value, source), lifted) if value else lifted

    def copy_of(self, known: Known) -> Any:
        """The copy of a mutable container, whose changes are carried out after each call."""
        if known.stand_in is not None:
            return known.stand_in
        real, source = known.real, known.source
        is_plain = type(real) in CONTAINERS and self.graph.has_python
        if is_plain and (known.log is not None or is_data(real, source)):
            promote_at([Outside(source, real)])
        if known.log is not None:
            raise UnsupportedError(
                "A list that a compiled loop appends to is also read, and it holds other objects "
                "than numbers, arrays, tuples and lists.",
                "Collect the new items in a list that is made in the function.",
            )
        attributes = getattr(real, "__dict__", None)
        if attributes is not real and own_attributes(real):
            raise UnsupportedError(
                f"{type(real).__name__} is a container with attributes of its own.",
                "Pass a plain list or dict.",
            )
        if attributes is not None and attributes is not real:
            self.guard(HasLength(Attribute(source, "__dict__"), 0))
        duplicate = self.stand(known, shallow_copy(real))
        for kind, name in _SETTINGS:
            if isinstance(real, kind):
                self.guard(Equals(Attribute(source, name), getattr(real, name)))
        if isinstance(real, collections.defaultdict):
            factory = self._part(real, source, "default_factory")
            is_safe = factory is None or issubclass(type(factory), Proxy)
            duplicate.default_factory = factory if is_safe else proxy_for(factory, Exposed)
        if isinstance(real, list):
            list.__setitem__(duplicate, slice(None), self._items(real, source))
        elif isinstance(real, dict):
            self.guard(HasKeys(source, tuple(real)))
            duplicate.clear()
            for key, item in real.items():
                name = self.lift(key, held(key)) if is_record(type(key)) else key
                duplicate[name] = self.lift(item, Item(source, key))
        elif all(isinstance(item, enum.Enum) or value_guard(item, source) for item in real):
            self.guard(Satisfies(source, functools.partial(holds_items, exact_items(real))))
        else:
            promote_at([Outside(source, real)] if is_plain else [])
            raise UnsupportedError(
                f"A {type(real).__name__} may hold only numbers and strings, or tuples of numbers.",
                "Use a list.",
            )
        if is_plain:
            note_creation(duplicate, [Outside(source, real)])
        known.contents = contents_of(duplicate)
        while known.appended:
            duplicate.append(known.appended.pop(0))
        return duplicate

    def _function(self, function: types.FunctionType, source: Source) -> Any:
        """A closure that is passed in is known by its code, as each call may bring a new one."""
        is_made_anew = "<" in function.__qualname__ and isinstance(path_of(source)[0], Argument)
        if not is_user_function(function):
            return self._constant(Is(source, function))
        if is_made_anew:
            known = self.know(function, source)
            self.guard(Is(Attribute(known.source, "__globals__"), function.__globals__))
            self.guard(Is(Attribute(known.source, "__code__"), function.__code__))
        else:
            known = self.know(self._constant(Is(source, function)), held(function))
        return self.stand(known, function)

    def _bound_callable(self, value: Any, source: Source) -> Any:
        def part(name: str) -> Any:
            lifted = self._part(value, source, name)
            return (
                real_of(lifted)
                if name == "__self__" and issubclass(type(lifted), Foreign)
                else lifted
            )

        if isinstance(value, functools.partial):
            self.guard(HasType(source, type(value)))
            return functools.partial(part("func"), *part("args"), **part("keywords"))
        if isinstance(value, types.MethodType):
            return types.MethodType(part("__func__"), part("__self__"))
        if owner_of(value) is None:
            return self._constant(Is(source, value))
        return getattr(part("__self__"), part("__name__"))

    def _library_object(self, value: Any, source: Source) -> Any:
        class_ = type(value)
        if guard := value_guard(value, source):
            self.guard(guard)
            return value
        if class_ is slice:
            self.guard(HasType(source, slice))
            return slice(*(self._part(value, source, name) for name in ("start", "stop", "step")))
        if guard := subclass_guard(value, source):
            known = self.know(value, source)
            self.guard(guard)
            return self.stand(known, value)
        if is_array_like(class_):
            raise UnsupportedError(
                f"{class_.__name__} is an array type with a meaning of its own, "
                "which compiled code would lose.",
                PASS_PLAIN_ARRAYS,
            )
        if isinstance(value, RANDOM_STATES):
            return self.stand(self.know(value, source), value)
        if isinstance(value, BaseException | weakref.ref) or is_stateless(value):
            return self.stand(self.know(value, source, Is(source, value)), value)
        is_passed_on = isinstance(value, io.IOBase) or package_of(class_) == "numba"
        if isinstance(value, Iterator | Collection) and not is_passed_on:
            raise UnsupportedError(
                f"The items of an outside {class_.__name__} cannot be read afresh at each call.",
                "Pass them as a list, a dict or an array.",
            )
        known = self._origins[id(value)] = self.know(value, source, Is(source, value))
        return self.stand(known, proxy_for(value, Foreign))

    def _sparse_matrix(self, matrix: Any, source: Source) -> Any:
        """Any other of its class will do, since all that is read of it has a guard."""
        self.graph.sizes.expect(source, with_arguments=True)
        known = self._origins[id(matrix)] = self.know(matrix, source)
        return self.stand(known, proxy_for(matrix, Foreign))

    def _part(self, value: Any, source: Source, name: str) -> Any:
        return self.lift(getattr(value, name), Attribute(source, name))


def current_inputs() -> Inputs:
    return current_graph().part(Inputs)


def is_same_object(left: Any, right: Any) -> bool:
    """`left is right`, as it would be without the decorator."""
    inputs = current_inputs()
    first, second = inputs.origin(left), inputs.origin(right)
    if first and second and first is not second and type(first.real) is type(second.real):
        inputs.guard(SameObject(first.source, second.source, first.real is second.real))
        return first.real is second.real
    are_hosted = isinstance(left, HostObject) and isinstance(right, HostObject)
    if are_hosted and left is not right and type(left.model_) is type(right.model_):
        raise UnsupportedError(
            f"Two {type(left.model_).__name__} objects are compared with `is`.",
            "Keep a flag that says which one it is.",
        )
    return real_of(left) is real_of(right)


Reader = Callable[[Any, Source], Any]
"""What to do with an outside object once it is found: `Inputs.lift`, or something lazier."""
