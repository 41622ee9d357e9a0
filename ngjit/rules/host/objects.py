"""Outside objects as arguments of host calls: each call passes the one that it finds then."""

from __future__ import annotations

import functools
import types
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.signature import Attribute, Held, ObjectAt, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import source_of
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.traced import Traced
from ngjit.ir.operations import body
from ngjit.ir.types import integer_type
from ngjit.rules.host.made import MadeObject
from ngjit.trees import leaves


@dataclass(frozen=True)
class Located:
    """As an argument of a host call: whatever object each call finds at `source`."""

    source: Source


def sendable(leaf: Any, callee: str) -> Any:
    """Any object but an array or a number, in a form that still means it once tracing is over."""
    if isinstance(leaf, Traced | np.ndarray | MadeObject):
        return leaf
    if source := source_of(leaf):
        return Located(source)
    leaf = real_of(leaf)
    held = [] if isinstance(leaf, type | types.ModuleType) else [getattr(leaf, "__dict__", {})]
    held += [getattr(leaf, name, None) for name in getattr(type(leaf), "__slots__", ())]
    if isinstance(leaf, functools.partial):
        held += [leaf.args, leaf.keywords]
    if any(isinstance(each, Traced | MadeObject) for each in leaves(held)):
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


def generator_address(generator: Any, *attributes: str) -> ir.Value:
    """The word of a generator that comes from outside the function, or of an attribute of it."""
    source = source_of(generator) or Held(id(generator), generator, "a random generator")
    return address_of(functools.reduce(Attribute, attributes, source))
