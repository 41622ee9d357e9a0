"""The call hook: every call in the user's code comes here, and is decided by the callee."""

from __future__ import annotations

import builtins
import functools
import inspect
import math
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.ir.types import is_supported
from ngjit.signature import Compiled, Source
from ngjit.trace import attributes, protocols
from ngjit.trace.effects import is_impure, owner_of
from ngjit.trace.functions import call_user_function
from ngjit.trace.graph import is_tracing
from ngjit.trace.inputs import current_inputs, is_named_tuple
from ngjit.trace.outside import MISSING, outside_write_count
from ngjit.trace.primitives import copy_of
from ngjit.trace.provenance import is_record, is_user_class, is_user_function, package_of
from ngjit.trace.proxies import Instance, proxy_for, real_of, special_methods, unexposed
from ngjit.trace.registry import ANY_UFUNC, FUNCTIONS, MAKES_ARRAYS, NO_RULE
from ngjit.trace.storage import constant_array
from ngjit.trace.traced import Traced

__all__ = ["call", "is_impure", "outside_write_count", "source_of", "subscriptable"]

_NUMERIC_PACKAGES = ("numpy", "scipy")
_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")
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
    if isinstance(function, Instance):
        return function(*args, **kwargs)  # type: ignore[operator]
    if _is_decorated(function):
        return call(function.py_func, *args, **kwargs)
    if package_of(function) == "numba" and getattr(function, "__name__", "") == "prange":
        function = range  # loops get threads wherever that is proved safe
    if type(function) is functools.partial:
        return call(function.func, *function.args, *args, **function.keywords | kwargs)
    if is_user_function(function):
        return call_user_function(function, args, kwargs)
    if isinstance(function, types.MethodType) and _is_followed(function.__func__):
        return call(function.__func__, function.__self__, *args, **kwargs)
    if is_user_class(function) and not isinstance(function, types.GenericAlias):
        return _construct(function, args, kwargs)
    if is_user_class(type(function)) and callable(function):
        return call(
            attributes.class_attribute(type(function), "__call__"), function, *args, **kwargs
        )
    return _call_library(function, args, kwargs)


def _is_decorated(function: Any) -> bool:
    is_numbas = package_of(type(function)) == "numba" and hasattr(function, "py_func")
    return is_numbas or isinstance(function, Compiled)


def _is_followed(function: Any) -> bool:
    return _is_decorated(function) or is_user_function(function)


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
    return instance


def _holds_traced(value: Any, depth: int = 0) -> bool:
    if isinstance(value, slice):
        value = (value.start, value.stop, value.step)
    if isinstance(value, list | tuple | dict) and depth <= np._core.multiarray.MAXDIMS:
        items = value.values() if isinstance(value, dict) else value
        return any(_holds_traced(item, depth + 1) for item in items)
    return isinstance(value, Traced)


def _call_library(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, name = owner_of(function), getattr(function, "__name__", "")
    key = function if isinstance(function, Hashable) and not _holds_traced(owner) else None
    if key in _INTERCEPTED:
        return _INTERCEPTED[key](*args, **kwargs)
    if isinstance(function, types.MethodWrapperType) and name in ("__setattr__", "__delattr__"):
        return attributes.store_attribute(function.__self__, *args)
    if isinstance(function, types.MethodDescriptorType) and args and isinstance(args[0], Traced):
        return getattr(args[0], name)(*args[1:], **kwargs)
    if isinstance(owner, list | dict) and name != "sort":
        return function(*args, **kwargs)
    for value in (*args, *kwargs.values()):
        if isinstance(value, types.FunctionType):  # the callee may keep it for run time
            current_inputs().pin(value)
    if callable(kwargs.get("key")):
        kwargs["key"] = protocols.expose(kwargs["key"])
    if key in _CONSUME_ITERATORS and args and isinstance(args[0], Iterator):
        args = (list(args[0]), *args[1:])
    if key in MAKES_ARRAYS:
        return FUNCTIONS[key](*args, **kwargs)
    if is_impure(function):
        return FUNCTIONS.get(key, functools.partial(FUNCTIONS[NO_RULE], function))(*args, **kwargs)
    package = package_of(function if owner is None else owner)
    if _holds_traced((args, kwargs)) or "key" in kwargs:
        if key in FUNCTIONS:
            return FUNCTIONS[key](*args, **kwargs)
        if isinstance(function, np.ufunc):
            return FUNCTIONS[ANY_UFUNC](function, "__call__", *args, **kwargs)
        if isinstance(function, type) and issubclass(function, np.generic):  # such as bfloat16
            return FUNCTIONS[np.generic](function, *args, **kwargs)
        if isinstance(owner, np.ufunc) and name in _UFUNC_METHODS:
            return FUNCTIONS[ANY_UFUNC](owner, name, *args, **kwargs)
        if type(function).__call__ in FUNCTIONS:
            return FUNCTIONS[type(function).__call__](function, *args, **kwargs)
        if package in (*_NUMERIC_PACKAGES, "math", "cmath"):
            return FUNCTIONS[NO_RULE](function, *args, **kwargs)
    if package == "ngjit":
        return function(*args, **kwargs)
    if package not in _NUMERIC_PACKAGES:
        _refuse_outside_state(owner, f"Calling {type(owner).__name__}.{name}")
    args = tuple(_lend(value, function) for value in args)
    kwargs = {name: _lend(value, function) for name, value in kwargs.items()}
    return _with_traced_arrays(function(*args, **kwargs))


def _refuse_outside_state(owner: Any, action: str) -> None:
    known = current_inputs().origin(owner)
    if known and known.real is owner and not isinstance(owner, types.FunctionType):
        raise UnsupportedError(
            f"{action} may read or change an outside object in a way that ngjit cannot follow.",
            "Do it outside the compiled function, or through ngjit.ops.host_call.",
        )


def _lend(value: Any, borrower: Any) -> Any:
    """A library may call what it is given; those calls must come through the hook too."""
    is_callback = callable(value) and (borrower is map or not isinstance(value, type))
    return protocols.expose(value) if is_callback and borrower is not functools.partial else value


def _with_traced_arrays(result: Any) -> Any:
    """Arrays that a library made at trace time become fresh, writable arrays of each call."""
    if type(result) in (tuple, list) or is_named_tuple(result):
        if not any(issubclass(type(item), np.ndarray) for item in result):
            return result
        items = list(map(_with_traced_arrays, result))
        return items if type(result) is list else tuple.__new__(type(result), items)
    if issubclass(type(result), np.ndarray) and is_supported(result.dtype):
        return copy_of(constant_array(result))
    return result


class _Subscript:
    """An object such as `np.mgrid`, whose subscripts make arrays."""

    def __init__(self, maker: Any) -> None:
        self.maker = maker

    def __getitem__(self, key: Any) -> Any:
        return FUNCTIONS[type(self.maker).__getitem__](self.maker, key)


def subscriptable(value: Any) -> Any:
    """What `value[...]` is applied to."""
    value = unexposed(value)
    if isinstance(value, Traced | tuple | list | dict) or not is_tracing():
        return value
    if type(value) in MAKES_ARRAYS:
        return _Subscript(value)
    if package_of(value) != "numpy":
        _refuse_outside_state(value, f"Subscripting a {type(value).__name__}")
    return value


def _type(*args: Any) -> Any:
    if len(args) != 1:
        return type(*args)
    return args[0].real_type if isinstance(args[0], Traced) else type(real_of(args[0]))


def _getattr(owner: Any, name: str, default: Any = MISSING) -> Any:
    try:
        return attributes.get_attribute(owner, name)
    except AttributeError:
        if default is MISSING:
            raise
        return default


def _hasattr(owner: Any, name: str) -> bool:
    if isinstance(owner, Traced):
        return hasattr(owner.real_type, name)
    absent = object()
    return _getattr(owner, name, absent) is not absent


def _id(value: Any) -> int:
    inputs = current_inputs()
    inputs.pin(value)
    known = inputs.origin(value)
    return id(known.real if known else real_of(value))


def _iterable(value: Any) -> bool:
    return bool(value.ndim) if isinstance(value, Traced) else np.iterable(value)


def _errstate(**modes: Any) -> Any:
    if not {"raise", "call"}.isdisjoint(map(str, modes.values())):
        raise floating_point_error()
    return np.errstate(**modes)


def floating_point_error() -> UnsupportedError:
    return UnsupportedError(
        'np.errstate(...="raise") cannot be honoured: compiled code does not watch for '
        "floating-point errors.",
        "Test the result with np.isfinite instead.",
    )


def _refusal(reason: str) -> Callable[..., Any]:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError(reason)

    return refuse


def _vars(*owner: Any) -> Any:
    return attributes.get_attribute(*owner, "__dict__") if owner else _INTERCEPTED[locals]()


_INTERCEPTED: dict[Any, Callable[..., Any]] = {
    type: _type,
    id: _id,
    vars: _vars,
    getattr: _getattr,
    hasattr: _hasattr,
    setattr: lambda owner, name, value: attributes.set_attribute(owner, name, value),
    delattr: lambda owner, name: attributes.set_attribute(owner, name, MISSING),
    object.__setattr__: lambda *operands: attributes.store_attribute(*operands),
    object.__delattr__: lambda *operands: attributes.store_attribute(*operands),
    isinstance: isinstance,
    np.isscalar: np.isscalar,
    np.iterable: _iterable,
    np.errstate: _errstate,
    **{
        function: _refusal(f"np.{function.__name__} changes NumPy's state for the whole program.")
        for function in (np.seterr, np.seterrcall, np.set_printoptions)
    },
    **{
        function: _refusal(f"{function.__name__}() reaches variables that ngjit cannot follow.")
        for function in (builtins.globals, locals, eval, exec, inspect.currentframe)
    },
}
