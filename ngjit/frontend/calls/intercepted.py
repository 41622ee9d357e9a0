"""Built-in and NumPy functions that would see through the stand-ins, or around the guards."""

from __future__ import annotations

import functools
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ngjit import error_state
from ngjit.contract.signature import Satisfies
from ngjit.errors import UnsupportedError, is_library_file, user_line
from ngjit.frontend.calls import attributes
from ngjit.frontend.outside.effects import is_listed
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.places import MISSING
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.source.nodes import OWN_PREFIX
from ngjit.frontend.values.container import Container, HeldInstance
from ngjit.frontend.values.traced import HostObject, Traced

_TYPE_TESTS = ("issparse", "isspmatrix", "isMaskedArray")  # they only call `isinstance`


def replacement_for(function: Any) -> Callable[..., Any] | None:
    is_bound_slot = isinstance(function, types.MethodWrapperType)
    if is_bound_slot and function.__name__ in ("__setattr__", "__delattr__"):  # from `super()`
        return functools.partial(attributes.store_attribute, function.__self__)
    if getattr(function, "__name__", "") in _TYPE_TESTS and is_listed(function, ("numpy", "scipy")):
        return lambda x: function(_model(x))
    return _INTERCEPTED.get(function) if isinstance(function, Hashable) else None


def _type(*args: Any) -> Any:
    if len(args) != 1:
        return type(*args)
    if isinstance(args[0], HostObject):
        return type(args[0].model_)
    return args[0].real_type if isinstance(args[0], Traced | Container) else type(real_of(args[0]))


def _model(value: Any) -> Any:
    return value.model_ if isinstance(value, HostObject) else value


def _isinstance(value: Any, classes: Any) -> bool:
    return isinstance(_model(value), classes)


def _getattr(owner: Any, name: str, default: Any = MISSING) -> Any:
    try:
        return attributes.get_attribute(owner, name)
    except AttributeError:
        if default is MISSING:
            raise
        return default


def _hasattr(owner: Any, name: str) -> bool:
    if isinstance(owner, Traced | Container) and not isinstance(owner, HeldInstance):
        return hasattr(owner.real_type, name)
    absent = object()
    return _getattr(owner, name, absent) is not absent


def _id(value: Any) -> int:
    if isinstance(value, Container):
        raise UnsupportedError(
            f"This {value.real_type.__name__} exists only at run time, and has no id.",
            "Compare with `is`, or give each a number.",
        )
    inputs = current_inputs()
    inputs.pin(value)
    known = inputs.origin(value)
    return id(known.real if known else real_of(value))


def _iterable(value: Any) -> bool:
    return bool(value.ndim) if isinstance(value, Traced) else np.iterable(_model(value))


def _errstate(**modes: Any) -> Any:
    error_state.require_harmless(modes.values())
    return np.errstate(**modes)


def _seterr(*args: Any, **kwargs: Any) -> Any:
    """It is set for the rest of this trace, as `np.errstate` is for its body."""
    inputs = current_inputs()
    error_state.require_harmless([*args, *kwargs.values()])
    modes = inputs.callers_error_modes
    inputs.guard(Satisfies(held(np.geterr), lambda geterr: geterr() == modes))

    def require_restored() -> None:
        if np.geterr() != modes:
            raise refusal

    refusal = UnsupportedError(
        "np.seterr changes NumPy's state for the whole program.",
        "Restore the old settings before the function ends, or write `with np.errstate(...):`.",
    )
    inputs.graph.final_checks.append(require_restored)
    return np.seterr(*args, **kwargs)


def _running_code() -> types.CodeType:
    """Of the user's innermost function, whose blocks have frames of their own."""
    codes = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    users = (code for code in codes if not is_library_file(code.co_filename))
    return next(code for code in users if not code.co_name.startswith(OWN_PREFIX))


class _Facts:
    """What is known of a frame or of its code. The real ones belong to the rewritten function."""

    def __init__(self, code: types.CodeType, **known: Any) -> None:
        vars(self).update(known, _code=code)

    def __getattr__(self, name: str) -> Any:
        if name == "f_lineno" and (line := user_line()) and _running_code() is self._code:
            return line.line
        if name.startswith(("f_", "co_")):
            raise UnsupportedError(f"A frame's {name} is not known in a compiled function.")
        raise AttributeError(name)


def _getframe(depth: int = 0) -> _Facts:
    if depth > 0:
        raise UnsupportedError("sys._getframe() cannot reach the callers of a compiled function.")
    code = _running_code()
    names = {} if code.co_name.startswith("<") else {"co_name": code.co_name}  # it may be a thunk
    return _Facts(code, f_code=_Facts(code, co_filename=code.co_filename, **names))


def _refusal(reason: str) -> Callable[..., Any]:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError(reason)

    return refuse


def _vars(*owner: Any) -> Any:
    return attributes.get_attribute(owner[0], "__dict__") if owner else _INTERCEPTED[locals]()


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
    isinstance: _isinstance,
    np.isscalar: lambda element: np.isscalar(_model(element)),
    np.iterable: _iterable,
    sys._getframe: _getframe,
    np.errstate: _errstate,
    np.seterr: _seterr,
    **{
        function: _refusal(f"np.{function.__name__} changes NumPy's state for the whole program.")
        for function in (np.seterrcall, np.set_printoptions)
    },
    **{
        function: _refusal(f"{function.__name__}() reaches variables that ngjit cannot follow.")
        for function in (globals, locals, eval, exec, inspect.currentframe)
    },
}
