"""Calls that only look something up, which a guard can therefore repeat at every call."""

from __future__ import annotations

import contextvars
import functools
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ngjit.contract.signature import Attribute
from ngjit.frontend.outside.effects import owner_of
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.provenance import is_user_function
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.trees import map_leaves

_CACHED_FUNCTION = type(functools.cache(len))


@dataclass(eq=False)
class _LookUp:
    call: Callable[[], Any]

    @property
    def result(self) -> Any:
        return self.call()


def is_look_up(function: Any) -> bool:
    owner, function = owner_of(function), getattr(function, "__func__", function)
    if type(function) is _CACHED_FUNCTION:
        is_outside = current_inputs().origin(function) is not None
        return is_outside and is_user_function(function.__wrapped__)
    if type(owner) is contextvars.ContextVar:
        return bool(function.__name__ == "get")
    return function is os.getenv or type(function) is weakref.ref


def look_up(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The lifted result, whose source is the same call."""
    inputs = current_inputs()

    def real(value: Any) -> Any:
        if isinstance(value, TracedScalar):
            return value.constant("The argument of a cached function")
        inputs.pin(value)
        return real_of(value)

    if type(getattr(function, "__func__", None)) is _CACHED_FUNCTION:
        function, args = function.__func__, (function.__self__, *args)
    args, kwargs = map_leaves(real, (args, kwargs))
    repeated = _LookUp(functools.partial(function, *args, **kwargs))
    with not_tracing():
        value = repeated.result
    name = f"{getattr(function, '__name__', 'reference')}()"
    return inputs.lift(value, Attribute(held(repeated, name), "result"))
