"""A call of a library's callable that has no rule: constant, followed, a host call or refused."""

from __future__ import annotations

import copy
import functools
import operator
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls import dispatch, following, protocols
from ngjit.frontend.calls.functions import call_user_function
from ngjit.frontend.calls.variants import SHALLOW_PACKAGES
from ngjit.frontend.outside.contents import is_named_tuple
from ngjit.frontend.outside.effects import is_listed, owner_of, qualified_name
from ngjit.frontend.outside.inputs import MAX_NESTING, RANDOM_STATES, current_inputs
from ngjit.frontend.outside.provenance import (
    is_third_party,
    is_user_class,
    is_user_function,
    package_of,
)
from ngjit.frontend.outside.proxies import Foreign
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES, is_pure
from ngjit.frontend.outside.reach import is_array_like, is_library_object, is_shared
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import CALLBACK, FUNCTIONS, NO_RULE
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import HostObject, RunTimeObject, Traced
from ngjit.frontend.values.variant import Variant, types_in
from ngjit.ir.types import is_compound, is_supported
from ngjit.trees import leaves, map_leaves

_CONVERTERS = (len, bool, int, float, complex, abs, round, min, max, sum, copy.copy, copy.deepcopy)


def call_without_rule(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, package = owner_of(function), qualified_name(function).partition(".")[0]
    is_within = package in NUMERIC_PACKAGES and following.is_inside(package)
    if is_foreign(owner):
        if package not in NUMERIC_PACKAGES and not is_third_party(type(owner)):
            raise unfollowable(f"Calling {type(owner).__name__}.{function.__name__}")
    elif is_within and type(function) is following.CACHED_FUNCTION:
        return _call_now(function, args, kwargs)  # its package takes it to be pure
    elif is_pure(function, kwargs) and not (is_within and _is_local(function)):
        # Python's own functions reach an object only through its stand-in's operators.
        looks_inside = package in NUMERIC_PACKAGES or package == "copy"
        if package in NUMERIC_PACKAGES and any(map(_reads_data, leaves((args, kwargs)))):
            return FUNCTIONS[NO_RULE](function, *args, **kwargs)
        if package == "pickle" and any(isinstance(x, RANDOM_STATES) for x in leaves(args)):
            return FUNCTIONS[NO_RULE](function, *args, **kwargs)
        if not (looks_inside and any(map(_may_change, leaves((args, kwargs))))):
            return _call_now(function, args, kwargs)
    elif is_within or package not in NUMERIC_PACKAGES:
        return follow_or_call(function, args, kwargs)
    return FUNCTIONS[NO_RULE](function, *args, **kwargs)


def _reads_data(callback: Any) -> bool:
    """Does this function use what only a run of the program can know?"""
    if not is_user_function(callback):
        return False
    try:
        used = leaves(FUNCTIONS[CALLBACK](callback, lambda value: value))
    except UnsupportedError:
        return False
    return any(isinstance(each, Traced | HostObject) for each in used)


def _is_local(function: Any) -> bool:
    return "<locals>" in getattr(function, "__qualname__", "")


def follow_or_call(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_patient: bool = False
) -> Any:
    """Trace a package's Python code as if it were the user's, or else make a host call."""
    is_numeric, given = package_of(function) in NUMERIC_PACKAGES, leaves((args, kwargs))
    has_objects = any(is_hosted(x) or (is_numeric and _has_state(x)) for x in given)
    makes_array_like = isinstance(function, type) and is_array_like(function)
    if following.can_follow(function) and not (has_objects or makes_array_like):
        trace = functools.partial(_trace, function, args, kwargs)
        return following.follow(function, trace, is_patient)
    try:
        return FUNCTIONS[NO_RULE](function, *args, **kwargs)
    except UnsupportedError:
        following.follow_after_all(function)
        raise


def _has_state(value: Any) -> bool:
    return _may_change(value) or is_library_object(value)


def _trace(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if type(function) is types.FunctionType:
        return call_user_function(function, args, kwargs)
    code = getattr(function, "__func__", function)
    is_followed = is_user_function(code) or is_user_class(code)
    return (dispatch.call if is_followed else FUNCTIONS[NO_RULE])(function, *args, **kwargs)


def takes_host_object(
    function: Any, package: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> bool:
    """Would the function look inside an object, such as a Series, that no rule understands?"""
    if package in sys.stdlib_module_names and package not in NUMERIC_PACKAGES:
        return any(function is each for each in _CONVERTERS) and any(map(is_hosted, args))
    kinds = types_in((args, kwargs), MAX_NESTING + 1)
    has_objects = any(issubclass(each, HostObject) or is_array_like(each) for each in kinds)
    return has_objects and package != "ngjit" and any(map(is_hosted, leaves((args, kwargs))))


def is_hosted(value: Any) -> bool:
    if isinstance(value, HostObject):
        return not isinstance(value.model_, RANDOM_STATES)
    class_ = type(value)
    return is_array_like(class_) and not is_user_class(class_)


def is_foreign(value: Any) -> bool:
    """Is it an outside object whose state the guards do not know, or its stand-in?"""
    known = current_inputs().origin(value)
    return known is not None and issubclass(type(known.stand_in), Foreign)


def _may_change(value: Any) -> bool:
    return is_foreign(value) or isinstance(value, (RunTimeObject, *RANDOM_STATES))


def unfollowable(action: str) -> UnsupportedError:
    return UnsupportedError(
        f"{action} may read or change an outside object in a way that ngjit cannot follow.",
        "Do it outside the compiled function, or through ngjit.ops.host_call.",
    )


def _call_now(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    lent = tuple(_lend(value, function) for value in args)
    graph = current_graph()
    read_before = set(graph.scalar_inputs)
    try:
        result = function(*lent, **{name: _lend(each, function) for name, each in kwargs.items()})
    except Exception as error:
        read_by_callbacks = graph.scalar_inputs.keys() - read_before - graph.lessons.specialised
        if read_by_callbacks and package_of(function) in NUMERIC_PACKAGES:
            graph.lessons.specialised.update(read_by_callbacks)  # it needs their real numbers
            raise Retrace from None
        has_callbacks = any(map(is_user_function, leaves((args, kwargs))))
        if has_callbacks and package_of(function) == "scipy":  # it may have met a stand-in
            return FUNCTIONS[NO_RULE](function, *args, **kwargs)
        if isinstance(error, TypeError):
            _blame_stand_ins(function, args, kwargs)
        raise
    parts = result if type(result) is tuple else [result]
    if package_of(function) in NUMERIC_PACKAGES and any(map(is_hosted, parts)):
        return FUNCTIONS[NO_RULE](function, *args, **kwargs)
    if any(map(is_library_object, parts)):
        if graph.lessons.makes_objects_late:
            return FUNCTIONS[NO_RULE](function, *args, **kwargs)
        graph.has_early_objects = True
    givers = (owner_of(function), args, kwargs)
    return _with_traced_arrays(result, lambda array: _traced_copy(array, function, givers))


def _blame_stand_ins(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """The function raised a TypeError, which it might not have done for the real objects."""
    name, is_in_c = qualified_name(function), not isinstance(function, types.FunctionType)
    if is_in_c and any(map(is_foreign, (*args, *kwargs.values()))):
        raise unfollowable(name) from None
    if not is_listed(function, SHALLOW_PACKAGES):
        for leaf in leaves((args, kwargs)):
            if isinstance(leaf, TracedScalar):
                leaf.constant(f"An argument of {name}")


def _lend(value: Any, borrower: Any) -> Any:
    """A library may call what it is given; those calls must come through the hook too."""
    if type(value) in (tuple, list, dict) and package_of(borrower) in NUMERIC_PACKAGES:
        # SciPy takes callbacks in containers too, as in `constraints={"fun": f}`.
        is_plain = not any(map(callable, leaves(value)))
        return value if is_plain else map_leaves(lambda leaf: _lend(leaf, borrower), value)
    if type(value) is Variant:  # the borrower only stores it
        return value
    if type(borrower) is operator.methodcaller:
        return protocols.expose(value)
    is_callback = callable(value) and (borrower is map or not isinstance(value, type))
    return protocols.expose(value) if is_callback and borrower is not functools.partial else value


def _with_traced_arrays(result: Any, traced: Callable[[Any], Any]) -> Any:
    """Arrays that a library made at trace time become fresh arrays of each call."""
    if type(result) in (tuple, list) or is_named_tuple(result):
        if not any(issubclass(kind, np.ndarray) for kind in set(map(type, result))):
            return result
        items = [_with_traced_arrays(item, traced) for item in result]
        return items if type(result) is list else tuple.__new__(type(result), items)
    is_array = issubclass(type(result), np.ndarray) and is_supported(result.dtype)
    return traced(result) if is_array and not is_compound(result.dtype) else result


def _traced_copy(array: np.ndarray[Any, Any], function: Any, givers: Any) -> Any:
    if not array.flags.writeable:
        # Broadcast axes stay so: they take no memory, and have no say in a result's order.
        distinct = array[(*(slice(None if step else 1) for step in array.strides), ...)]
        copy = FUNCTIONS[np.broadcast_to](FUNCTIONS[np.array](distinct), array.shape)
    else:
        copy = FUNCTIONS[np.array](array)
    if is_shared(array, givers):
        refusal, contents = forbid_writes(copy, qualified_name(function)), array.tobytes()

        def require_unchanged() -> None:
            if array.tobytes() != contents:
                raise refusal

        current_graph().final_checks.append(require_unchanged)
    return copy


def forbid_writes(
    copy: TracedArray, giver: str, is_unseen: Callable[[], bool] = lambda: False
) -> UnsupportedError:
    """The copy stands for a view of an object's memory, which a write would not reach.

    `is_unseen` says whether nothing could read that memory any more.
    """
    refusal = UnsupportedError(
        f"{giver} gives an array that shares its memory with a Python object, and compiled code "
        "cannot write to either.",
        "Make the array outside the function and pass it as an argument, or write to a copy.",
    )

    watched = weakref.ref(copy.buffer)

    def see_write(written: Any) -> None:
        if watched() and (written is watched() or written.may_be) and not is_unseen():
            raise refusal

    current_graph().write_watchers.append(see_write)
    return refusal
