"""Python objects that differ from call to call: random generators, and results in transit."""

from __future__ import annotations

import ctypes
import functools
import operator
import random
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.ir.operations import body
from ngjit.ir.types import buffer_type, integer_type
from ngjit.ir.view import load
from ngjit.rules.host_calls.words import WORD_BYTES, Words, object_at, read_word, write_word
from ngjit.signature import (
    Attribute,
    Held,
    HostCall,
    NewArray,
    ObjectAt,
    ParameterObject,
    Rebuilt,
    Result,
    Source,
)
from ngjit.trace.array import Buffer, TracedArray
from ngjit.trace.calls import source_of
from ngjit.trace.graph import current_graph, escaped_error
from ngjit.trace.proxies import real_of
from ngjit.trace.registry import COPY_OUT, apply_rule, rule
from ngjit.trace.traced import Traced
from ngjit.trees import leaves

_MAKE_IT_OUTSIDE = "Make the generator outside, and pass it as an argument."
GENERATOR_TYPES = (
    random.Random,
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
)


@dataclass(frozen=True)
class Located:
    """As an argument of a host call: whatever object each call finds at `source`."""

    source: Source


def sendable(leaf: Any, callee: str) -> Any:
    """Any object but an array or a number, in a form that still means it once tracing is over."""
    if isinstance(leaf, Traced | np.ndarray | MadeGenerator):
        return leaf
    if source := source_of(leaf):
        return Located(source)
    leaf = real_of(leaf)
    held = [] if isinstance(leaf, type | types.ModuleType) else [getattr(leaf, "__dict__", {})]
    held += [getattr(leaf, name, None) for name in getattr(type(leaf), "__slots__", ())]
    if isinstance(leaf, functools.partial):
        held += [leaf.args, leaf.keywords]
    if any(isinstance(each, Traced | MadeGenerator) for each in leaves(held)):
        raise UnsupportedError(
            f"{callee} is given a {type(leaf).__name__} that holds an array or a number of the "
            "compiled function.",
            "Pass that value as an argument of its own.",
        )
    return leaf


def address_of(source: Source) -> ir.Value:
    """The word of the object that each call finds at `source`."""
    graph, parameter = current_graph(), ObjectAt(source)
    if parameter in graph.parameters:
        return body(graph.main).arguments[graph.parameters.index(parameter)]
    return graph.add_parameter(parameter, integer_type(64))


def new_cell() -> Buffer:
    """Room for one object. Each call has its own, and releases the object however it ends."""
    cell = NewArray(np.dtype(object), (1,), (WORD_BYTES,))
    return Buffer(current_graph().add_parameter(cell, buffer_type(integer_type(64), 1)))


def cell_contents(cell: int) -> Any:
    return object_at(read_word(cell, 0))


def fill_cell(cell: int, contents: object) -> None:
    previous = read_word(cell, 0)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(contents))
    write_word(cell, 0, id(contents))
    ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(previous))  # accepts NULL


@rule(COPY_OUT)
def copy_out(array: TracedArray) -> Result:
    """The caller cannot allocate this result beforehand, so a host call copies it into a cell."""
    cell = new_cell()
    holder = ParameterObject(len(current_graph().parameters) - 1)
    words = Words([cell])
    slot, read = words.add(cell.value), words.array(array)

    def copy(at: int) -> None:
        fill_cell(read_word(at, slot), read(at).copy("K"))

    words.emit(HostCall("copying a result whose size depends on the data", copy))
    return Rebuilt(operator.itemgetter(0), (holder,))


class MadeGenerator:
    """Stands for a generator like `model` that a host call makes whenever the program runs.

    One cell holds the generator, and the other the capsule of its bit generator, if it has one.
    """

    def __init__(self, model: Any) -> None:
        self._graph, self.model = current_graph(), model
        self.cells = new_cell(), new_cell()

    if not TYPE_CHECKING:
        __class__ = property(lambda self: type(self.model))

    def address(self, of_capsule: bool = False) -> ir.Value:
        if self._graph is not current_graph():
            raise escaped_error()
        return load(self.cells[of_capsule].value, 0)

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise UnsupportedError(
            f"A {type(self.model).__name__} that is made in a compiled function cannot be copied, "
            "returned or stored.",
            _MAKE_IT_OUTSIDE,
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if not callable(getattr(self.model, name)):
            raise UnsupportedError(
                f"{type(self.model).__name__}.{name} is not supported on a generator that is made "
                "inside the compiled function.",
                _MAKE_IT_OUTSIDE,
            )
        method = getattr(type(self.model), name)
        return lambda *args, **kwargs: apply_rule(method, self, *args, **kwargs)


def generator_address(generator: Any, *attributes: str) -> ir.Value:
    """The word of a generator that comes from outside the function, or of an attribute of it."""
    source = source_of(generator) or Held(id(generator), generator, "a random generator")
    return address_of(functools.reduce(Attribute, attributes, source))
