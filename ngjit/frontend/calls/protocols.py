"""What proxies do, and how a value is made safe to lend to code that was not rewritten."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from ngjit.frontend.calls import attributes, dispatch, foreign
from ngjit.frontend.outside.contents import is_named_tuple
from ngjit.frontend.outside.inputs import RANDOM_STATES, current_inputs, is_same_object
from ngjit.frontend.outside.places import MISSING
from ngjit.frontend.outside.provenance import is_record, is_user_class, is_user_function, package_of
from ngjit.frontend.outside.proxies import (
    Exposed,
    Foreign,
    Forwarding,
    Instance,
    Proxy,
    proxy_for,
    real_of,
    unexposed,
)
from ngjit.frontend.outside.purity import is_pure
from ngjit.frontend.recording.registry import FUNCTIONS, MAKES_ARRAYS
from ngjit.frontend.values.scalar import is_number
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant, of_one_type


def _needs_proxy(value: Any) -> bool:
    if isinstance(value, Traced | Proxy | np.dtype):
        return False
    if isinstance(value, type):
        is_special = value in FUNCTIONS or value in (type, object, map, np.errstate, np.vectorize)
        is_hooked = is_special or is_user_class(value) or _is_library_class(value)
        return is_hooked and not issubclass(value, BaseException)
    known = current_inputs().origin(value)
    return (
        callable(value)
        or isinstance(value, (types.ModuleType, *RANDOM_STATES))
        or type(value) in MAKES_ARRAYS
        or is_record(type(value))
        or (known is not None and known.real is value)
    )


def _is_library_class(class_: type) -> bool:
    """Might a call of it have to be made at run time?"""
    return not is_pure(class_) or package_of(class_) == "scipy"


def expose(value: Any, _seen: frozenset[int] = frozenset()) -> Any:
    """The value, with a proxy around each callable, module and outside object in it."""
    inputs, seen = current_inputs(), _seen | {id(value)}
    if id(value) in _seen or isinstance(value, Proxy):
        return value
    if type(value) is tuple or is_named_tuple(value):
        items = [expose(item, seen) for item in value]
        is_same = all(new is old for new, old in zip(items, value, strict=True))
        return value if is_same else tuple.__new__(type(value), items)
    if isinstance(value, list | dict):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (exposed := expose(item, seen)) is not item:
                value[key] = exposed
        return value
    if type(value) is Variant:  # such code would take `None` or a text for something else
        return value if is_number(value) else expose(of_one_type(value))
    if not _needs_proxy(value):
        return value
    if id(value) not in inputs.exposed:
        inputs.exposed[id(value)] = proxy_for(value, Exposed)
    return inputs.exposed[id(value)]


def read_attribute(proxy: Proxy, name: str) -> Any:
    real = real_of(proxy)
    if name == "dtype" and isinstance(real, type) and real in FUNCTIONS:
        return np.dtype(real)  # by which NumPy takes the proxy of `float` for a dtype
    if name == "__mro_entries__" and isinstance(real, type):
        return lambda bases: (real,)  # by which Python takes it for a base class
    value = attributes.get_attribute(proxy, name)
    is_plain = name == "__reduce_ex__" or (name.startswith("__") and not callable(value))
    return value if is_plain else expose(value)


def write_attribute(proxy: Proxy, name: str, value: Any) -> None:
    attributes.set_attribute(proxy, name, value)


def delete_attribute(proxy: Proxy, name: str) -> None:
    attributes.set_attribute(proxy, name, MISSING)


def call_special(proxy: Proxy, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Python called a method such as `__add__` on a proxy."""
    real = real_of(proxy)
    method = attributes.class_attribute(type(real), name)
    if isinstance(proxy, Instance) and isinstance(method, types.FunctionType):
        return dispatch.call(method, proxy, *args, **kwargs)
    is_foreign = issubclass(type(proxy), Foreign)
    if is_foreign and is_user_function(method):
        return dispatch.call(method, proxy, *args, **kwargs)
    if name == "__call__":
        return expose(dispatch.call(proxy if is_foreign else real, *args, **kwargs))
    if name == "__getitem__" and not is_foreign:
        return expose(dispatch.subscriptable(real)[unexposed(args[0])])
    if name in ("__eq__", "__ne__") and method is getattr(object, name):
        return (name == "__eq__") if is_same_object(proxy, *args) else NotImplemented
    if is_foreign:
        return foreign.call_special(proxy, name, tuple(map(unexposed, args)), kwargs)
    current_inputs().pin(proxy)
    return method(real, *map(real_of, args), **kwargs)


FORWARDING = Forwarding(read_attribute, write_attribute, delete_attribute, call_special)
