"""Outside objects as arguments of host calls: each call passes the one that it finds then."""

from __future__ import annotations

import copy
import functools
import types
from typing import Any

import numpy as np
from mlir import ir

from ngjit.contract.signature import Attribute, Held, Satisfies, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import source_of
from ngjit.frontend.outside import reach
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import current_graph, not_tracing
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.traced import RunTimeObject, Traced
from ngjit.immutable import immutable
from ngjit.rules.host.made import MadeObject, address_of
from ngjit.trees import leaves


@immutable()
class Located:
    """As an argument of a host call: whatever object each call finds at `source`."""

    source: Source
    model: Any = None  # what this call finds there


def located(value: Any) -> Located:
    source = source_of(value)
    return Located(source, real_of(value)) if source else snapshot(value)


def may_be_resized(leaf: Any) -> bool:
    """Is it an outside sparse matrix, in a program that serves those of other sizes too?"""
    sizes = current_graph().sizes
    return isinstance(leaf, Located) and bool(sizes) and reach.is_sparse_matrix(leaf.model)


def guard_layout(leaf: Located) -> None:
    """Keep what trials have shown of an outside object true of the one that each call finds."""
    test = reach.likeness_to(leaf.model, with_sizes=not may_be_resized(leaf))
    current_inputs().guard(Satisfies(leaf.source, test))


def snapshot(value: Any) -> Located:
    """An object that the trace owns goes as it is now, whatever becomes of it later."""
    duplicate = spare_of(value)
    return Located(held(duplicate), duplicate)


def spare_of(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """`copies` gains the copy of each object that this one holds, by the original's identity."""
    try:
        with not_tracing():
            return copy.deepcopy(value, copies)
    except Exception as error:
        raise UnsupportedError(
            f"A {type(value).__name__} cannot be copied, so a call that takes it cannot be tried "
            "out to learn its result's type.",
            "Wrap that call in ngjit.ops.host_call.",
        ) from error


def sendable(leaf: Any, callee: str) -> Any:
    """Any object but an array or a number, in a form that still means it once tracing is over."""
    if isinstance(leaf, Traced | np.ndarray | MadeObject):
        return leaf
    if isinstance(leaf, Container):
        raise UnsupportedError(
            f"{callee} runs in Python, and cannot be given a {leaf.real_type.__name__} whose "
            "contents are known only at run time.",
            "Give it np.array of the items.",
        )
    if isinstance(leaf, RunTimeObject):
        leaf.result_()  # which says why it has no value
    if source_of(leaf) or reach.is_library_object(leaf):
        return located(leaf)
    leaf = real_of(leaf)
    inside = [] if isinstance(leaf, type | types.ModuleType) else [getattr(leaf, "__dict__", {})]
    inside += [getattr(leaf, name, None) for name in getattr(type(leaf), "__slots__", ())]
    if isinstance(leaf, functools.partial):
        inside += [leaf.args, leaf.keywords]
    if any(isinstance(each, Traced | RunTimeObject) for each in leaves(inside)):
        raise UnsupportedError(
            f"{callee} is given a {type(leaf).__name__} that holds an array or a number of the "
            "compiled function.",
            "Pass that value as an argument of its own.",
        )
    return leaf


def generator_address(generator: Any, *attributes: str) -> ir.Value:
    """The word of a generator that comes from outside the function, or of an attribute of it."""
    source = source_of(generator) or Held(id(generator), generator, "a random generator")
    return address_of(functools.reduce(Attribute, attributes, source))
