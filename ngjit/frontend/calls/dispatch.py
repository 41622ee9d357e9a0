"""The call hook: every call in the user's code comes here, and is decided by the callee."""

from __future__ import annotations

import functools
import math
import types
from collections.abc import (
    Callable,
    Hashable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
)
from typing import Any

import numpy as np

from ngjit.contract.signature import Compiled, Source
from ngjit.errors import decorated_packages, user_line
from ngjit.frontend.calls import (
    attributes,
    following,
    intercepted,
    libraries,
    numba_names,
    protocols,
    rereads,
)
from ngjit.frontend.calls.containers import Watched, call_with_containers, is_python_dict
from ngjit.frontend.calls.functions import call_user_function
from ngjit.frontend.calls.generators import can_push
from ngjit.frontend.calls.variants import call_on_arms
from ngjit.frontend.outside.effects import arguments_through, is_impure, owner_of
from ngjit.frontend.outside.inputs import MAX_NESTING, current_inputs, held
from ngjit.frontend.outside.provenance import (
    claim_package,
    is_installed_function,
    is_numba_function,
    is_record,
    is_user_class,
    is_user_function,
    package_of,
)
from ngjit.frontend.outside.proxies import (
    Foreign,
    Instance,
    proxy_for,
    real_of,
    special_methods,
    unexposed,
)
from ngjit.frontend.outside.purity import NUMERIC_PACKAGES
from ngjit.frontend.outside.texts import may_involve_text
from ngjit.frontend.recording.creations import Creation, is_promoted, note_instance
from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.recording.registry import (
    ANY_UFUNC,
    CONTAINER_RULES,
    CONTAINERS,
    FUNCTIONS,
    MAKES_ARRAYS,
    NO_RULE,
    NUMBA,
    TEXT_CALL,
)
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.traced import RunTimeObject, Traced, is_flat_iterator
from ngjit.frontend.values.variant import Variant, of_one_type, on_each_outer_arm, types_in
from ngjit.frontend.values.variant_sequences import (
    has_many_variants,
    holds_only_wide_numbers,
    on_each_dtype,
)
from ngjit.library.folds import FOLDS

_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")
_MAY_CHANGE = (MutableSequence, MutableMapping, MutableSet, Iterator)
_CONSUME_ITERATORS = (max, min, sum, math.fsum, math.prod)
# Python's protocols call these on an instance without a call in the source, but none computes.
_PASSIVE_METHODS = ("__repr__", "__eq__", "__hash__", "__replace__", "__getstate__", "__setstate__")


def source_of(value: Any) -> Source | None:
    """Where each call finds this outside object, or None if the traced code made it."""
    known = current_inputs().origin(value)
    return known.source if known else None


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)`, traced."""
    if not is_tracing():  # a local function that a host call runs
        return function(*args, **kwargs)
    function, args = unexposed(function), tuple(map(unexposed, args))
    kwargs = {name: unexposed(value) for name, value in kwargs.items()}
    if _ignores_items(function, args):  # a search of them makes a growing list quadratic
        _note_call(function, args[:0])
        return function(*args, **kwargs)
    if type(function) is Variant:
        return on_each_outer_arm(
            lambda arm, _: call(arm, *args, **kwargs), function, (args, kwargs)
        )
    if issubclass(type(function), Instance) or not callable(function):
        return function(*args, **kwargs)
    if issubclass(type(function), Foreign):
        return call(attributes.get_attribute(function, "__call__"), *args, **kwargs)
    if is_numba_function(function):
        return call_on_arms(FUNCTIONS[NUMBA], function, args, kwargs)
    if isinstance(function, Compiled):
        return call_decorated(function.py_func, *args, **kwargs)
    if type(function).__call__ is functools.partial.__call__:
        args, kwargs = arguments_through(function, args, kwargs)
        return call(function.func, *args, **kwargs)
    if is_user_function(function):
        if following.enters_package(function):
            return libraries.follow_or_call(function, args, kwargs)
        return call_user_function(function, args, kwargs)
    if isinstance(function, types.MethodType) and _is_followed(function.__func__):
        return call(function.__func__, function.__self__, *args, **kwargs)
    if is_user_class(function):
        return _construct(function, args, kwargs)
    if is_user_function(type(function).__call__):
        method = attributes.class_attribute(type(function), "__call__")
        return call(method, function, *args, **kwargs)
    if issubclass(type(function), RunTimeObject):
        return function(*args, **kwargs)
    if may_involve_text(function):
        plainly = functools.partial(call_with_containers, call_library)
        return FUNCTIONS[TEXT_CALL](plainly, function, args, kwargs)
    return call_with_containers(call_library, function, args, kwargs)


def call_library(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return call_on_arms(_call_library, function, args, kwargs)


def _ignores_items(function: Any, args: tuple[Any, ...]) -> bool:
    """Does this built-in only hold or count what is in a list or a dict?"""
    if type(function) is types.BuiltinMethodType and type(function.__self__) is list:
        return function.__name__ == "append"
    is_container = bool(args) and type(args[0]) in (list, dict, tuple)
    return is_container and (function is len or (function is isinstance and type(args[-1]) is type))


def call_decorated(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Trace what `@ngjit` was applied to, which may be any callable."""
    if is_numba_function(function):
        return call_on_arms(
            functools.partial(FUNCTIONS[NUMBA], is_decorated=True), function, args, kwargs
        )
    if is_installed_function(function):
        decorated_packages.add(package_of(function))
        return libraries.follow_or_call(function, args, kwargs, is_patient=True)
    claim_package(function)
    if not isinstance(function, types.FunctionType):
        function = current_inputs().lift(function, held(function))
    return call(function, *args, **kwargs)


def _is_followed(function: Any) -> bool:
    return (
        isinstance(function, Compiled) or is_numba_function(function) or is_user_function(function)
    )


def _construct(class_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not is_record(class_) or type(class_).__call__ is not type.__call__:
        return class_(*args, **kwargs)
    if class_.__new__ is object.__new__:
        instance = object.__new__(class_)
    else:
        instance = real_of(call(class_.__new__, class_, *args, **kwargs))
        if not isinstance(instance, class_):
            return instance
    methods = special_methods(class_).items()
    if any(name not in _PASSIVE_METHODS and is_user_function(each) for name, each in methods):
        instance = proxy_for(instance, Instance)  # so that its operators are followed too
    initialise = attributes.class_attribute(class_, "__init__")
    if isinstance(initialise, types.FunctionType):
        call(initialise, instance, *args, **kwargs)
    else:
        initialise(real_of(instance), *args, **kwargs)
    if class_.__new__ is object.__new__:  # or else it may be an older object
        creation = Creation.here(class_.__qualname__)
        if is_promoted(creation):
            return CONTAINER_RULES[note_instance](creation, real_of(instance))
        note_instance(instance, creation)
    return instance


def _holds_traced(arguments: Any) -> bool:
    return any(
        issubclass(kind, Traced | Variant | RunTimeObject | Container)
        for kind in types_in(arguments, MAX_NESTING + 1)
    )


def _note_call(function: Any, args: tuple[Any, ...]) -> None:
    """If the object turns out to have changed, the refusal names this call."""
    owner, name = owner_of(function), getattr(function, "__name__", "")
    subject = next(iter(args), None) if owner is None or type(owner) is types.ModuleType else owner
    if issubclass(type(subject), _MAY_CHANGE):
        name = f"{type(owner).__name__}.{name}" if subject is owner else name
        current_graph().last_calls[id(subject)] = name, user_line()


def _call_library(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, name = owner_of(function), getattr(function, "__name__", "")
    _note_call(function, args)
    if isinstance(owner, list | dict) and name != "sort":
        return function(*args, **kwargs)
    function, args, kwargs = numba_names.in_numpys_terms(function, args, kwargs)
    if replacement := intercepted.replacement_for(function):
        return replacement(*args, **kwargs)
    if rereads.is_look_up(function, args):
        return rereads.look_up(function, *args, **kwargs)
    if isinstance(function, types.MethodDescriptorType) and args and isinstance(args[0], Traced):
        return getattr(args[0], name)(*args[1:], **kwargs)
    if isinstance(owner, str) and name == "join" and args and isinstance(args[0], Iterator | list):
        args = ([of_one_type(each) if type(each) is Variant else each for each in args[0]],)
    for value in (*args, *kwargs.values()):
        if isinstance(value, types.FunctionType):  # the callee may keep it for run time
            current_inputs().pin(value)
    if callable(kwargs.get("key")):
        kwargs["key"] = protocols.expose(kwargs["key"])
    if len(args) == 1 and not kwargs and can_push(args[0]) and function in FOLDS:
        return call(FOLDS[function], *args)
    if (function is len or function is bool) and args and hasattr(type(args[0]), "size_"):
        return args[0].size_() if function is len else args[0].size_() > 0
    if function in _CONSUME_ITERATORS and args and isinstance(args[0], Iterator):
        # Only a list shows whether its items are traced.
        return call_on_arms(_call_library, function, (list(args[0]), *args[1:]), kwargs)
    package = package_of(function if owner is None else owner)
    is_traced = "key" in kwargs or _holds_traced((args, kwargs))
    if package in NUMERIC_PACKAGES and any(map(is_flat_iterator, args)):
        args = tuple(each.array_() if is_flat_iterator(each) else each for each in args)
        is_traced = True
    if libraries.takes_host_object(function, package, args, kwargs):
        return FUNCTIONS[NO_RULE](function, *args, **kwargs)
    if rule := _rule_for(function, package, is_traced):
        return rule(*args, **kwargs)
    if package == "ngjit" or isinstance(owner, Traced):
        return function(*args, **kwargs)
    return libraries.call_without_rule(function, args, kwargs)


def _rule_for(function: Any, package: str, is_traced: bool) -> Callable[..., Any] | None:
    """The rule that takes this call, or None if the callable is to run now."""
    key, operands = function, []
    if type(function).__call__ in FUNCTIONS or not isinstance(function, Hashable):
        key, operands = type(function).__call__, [function]
    if not (key in MAKES_ARRAYS or (has_effects := is_impure(function)) or is_traced):
        return None
    if key in FUNCTIONS:
        return functools.partial(FUNCTIONS[key], *operands)
    if isinstance(function, type) and issubclass(function, np.generic):  # such as bfloat16
        return functools.partial(FUNCTIONS[np.generic], function)
    if isinstance(function, np.ufunc):
        return functools.partial(FUNCTIONS[ANY_UFUNC], function, "__call__")
    if isinstance(owner_of(function), np.ufunc) and function.__name__ in _UFUNC_METHODS:
        return functools.partial(FUNCTIONS[ANY_UFUNC], function.__self__, function.__name__)
    if has_effects:
        return functools.partial(FUNCTIONS[NO_RULE], function)
    if package in NUMERIC_PACKAGES:
        return lambda *args, **kwargs: libraries.follow_or_call(function, args, kwargs)
    return None


class _Subscript:
    """An object such as `np.mgrid`, whose subscripts make arrays."""

    def __init__(self, maker: Any) -> None:
        self.maker = maker

    def __getitem__(self, key: Any) -> Any:
        rule = functools.partial(FUNCTIONS[type(self.maker).__getitem__], self.maker)
        if type(key) is not tuple or (has_many_variants(key) and holds_only_wide_numbers(key)):
            return on_each_dtype(rule, key)
        return on_each_dtype(lambda *parts: rule(parts), *key)


def subscript_owner(value: Any) -> Any:
    """`subscriptable`, for the rewritten code."""
    value = subscriptable(value)
    is_watched = type(value) in CONTAINERS or is_python_dict(value)
    return Watched(value) if is_watched and is_tracing() else value


def subscriptable(value: Any) -> Any:
    """What `value[...]` is applied to."""
    value = unexposed(value)
    if isinstance(value, Traced | Variant | tuple | list | dict) or not is_tracing():
        return value
    if type(value) in MAKES_ARRAYS and type(value) is not np.ndarray:
        return _Subscript(value)
    return value
