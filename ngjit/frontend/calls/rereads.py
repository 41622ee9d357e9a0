"""Calls that only look something up, which a guard can therefore repeat at every call."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngjit.contract.signature import Attribute
from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.provenance import is_user_function
from ngjit.frontend.outside.proxies import Foreign, real_of
from ngjit.frontend.outside.purity import only_looks_up
from ngjit.frontend.outside.reach import is_library_object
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


def is_look_up(function: Any, args: tuple[Any, ...]) -> bool:
    unbound = getattr(function, "__func__", function)
    if type(unbound) is _CACHED_FUNCTION:
        is_outside = current_inputs().origin(unbound) is not None
        return is_outside and is_user_function(unbound.__wrapped__)
    if function is np.frombuffer:  # the view is one more outside array
        return bool(args) and issubclass(type(args[0]), Foreign)
    return type(function) is weakref.ref or only_looks_up(function)


def look_up(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The lifted result, whose source is the same call."""
    inputs, name = current_inputs(), f"{getattr(function, '__name__', 'reference')}()"

    def real(value: Any) -> Any:
        if isinstance(value, TracedScalar):
            return value.constant(f"An argument of {name}")
        inputs.pin(value)
        return real_of(value)

    if type(getattr(function, "__func__", None)) is _CACHED_FUNCTION:
        function, args = function.__func__, (function.__self__, *args)
    args, kwargs = map_leaves(real, (args, kwargs))
    repeated = _LookUp(functools.partial(function, *args, **kwargs))
    with not_tracing():
        value = repeated.result
    source = Attribute(held(repeated, name), "result")
    is_new = is_library_object(value) and value is not repeated.result
    if is_new:  # no guard on its identity could hold
        raise UnsupportedError(f"{name} makes a new {type(value).__name__} at every call.")
    return inputs.lift(value, source)
