"""Calling a Numba function. Its own typing gives the result's type, and nothing is tried out.

Numba widens small integers, freezes globals, and has signatures, `locals` and an error model, so
the Python function behind it does not mean the same.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ngjit.contract.signature import Attribute, Is, Item
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call_decorated
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.recording.registry import NUMBA, apply_rule, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar
from ngjit.frontend.values.storage import constant_array, require_supported
from ngjit.rules.common.layout import is_contiguous, plain_order
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.forecast import USE_HOST_CALL
from ngjit.rules.host.objects import sendable
from ngjit.rules.host.parts import Fixed, Found, Fresh, Passed, Scalar, ViewOf
from ngjit.rules.host.probing import Request
from ngjit.rules.numba import native
from ngjit.rules.numba.bodies import Alias, is_float_arithmetic, returned_alias
from ngjit.rules.numba.ufuncs import call_ufunc
from ngjit.trees import map_leaves

_BOXED: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float, "c": complex}


@rule(NUMBA)
def call_numba(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_decorated: bool = False
) -> Any:
    """With `is_decorated`, the user has put `@ngjit` on the Numba function itself."""
    from numba.core.ccallback import CFunc
    from numba.core.errors import NumbaError

    if isinstance(function, CFunc):  # called from Python, it runs as Python
        return call_decorated(function.__wrapped__, *args, **kwargs)
    args, kwargs = map_leaves(_with_traced_array, (args, kwargs))
    if not hasattr(function, "py_func"):
        return call_ufunc(function, args, kwargs)
    if function.targetoptions.get("forceobj"):
        return call_decorated(function.py_func, *args, **kwargs)
    if not kwargs and all(map(_is_double, args)) and is_float_arithmetic(function, len(args)):
        floats = [apply_rule(float, each) for each in args]
        return call_decorated(function.py_func, *floats)
    try:
        call = _Call(function, args, kwargs)
    except (NumbaError, UnsupportedError):
        if is_decorated:
            return call_decorated(function.py_func, *args, **kwargs)
        raise
    return call.emit()


def _with_traced_array(leaf: Any) -> Any:
    return constant_array(leaf) if type(leaf) is np.ndarray else leaf


def _is_double(value: Any) -> bool:
    return value.__class__ in (float, np.float64)


def numba_type(value: Any) -> Any:
    """`numba.typeof` of what the value will be at run time."""
    from numba import from_dtype, typeof, types

    if isinstance(value, TracedArray):
        layout = next((order for order in "CF" if is_contiguous(value, order)), "A")
        return types.Array(from_dtype(value.dtype), value.ndim, layout, not value.writeable)
    if isinstance(value, TracedScalar):
        return from_dtype(value.dtype)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(numba_type, value)), type(value))
    if isinstance(value, list | dict | set):
        raise UnsupportedError(
            f"A Numba function is given a {type(value).__name__}, which it might change.",
            "Pass an array or a tuple.",
        )
    return typeof(real_of(value))


class _Call:
    """A call with its overload chosen, and compiled if need be. Only `emit` leaves IR."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function, self.name = function, f"The Numba function {function.__name__}"
        given = tuple(map(numba_type, args))
        named = {name: numba_type(value) for name, value in kwargs.items()}
        with not_tracing():
            _, parameters, self.types, _ = function.get_call_template(given, named)
        self.overload = self._overload()
        self.bound = parameters.bind(*args, **kwargs).arguments
        self.values = [self.bound.get(name) for name in parameters.parameters]
        send = functools.partial(sendable, callee=self.name)
        self.request = Request(function, map_leaves(send, args), map_leaves(send, kwargs))
        self.request.written += [each for each in self.request.arrays if each.writeable]
        self.result = self._forecast(self.overload.signature.return_type, ())

    def _overload(self) -> Any:
        function, types = self.function, tuple(self.types)
        if types in function.overloads:
            return function.overloads[types]
        chosen = function.typingctx.resolve_overload(
            function.py_func, function.nopython_signatures, types, {}, allow_ambiguous=False
        )
        if chosen is None:
            listed = ", ".join(map(str, types))
            raise TypeError(f"No matching definition for argument type(s) {listed}")
        return function.overloads[chosen.args]

    def _forecast(self, type_: Any, place: tuple[int, ...]) -> Any:
        """What Numba boxes this part of the result as. `place` is its path through tuples."""
        from numba import types
        from numba.np.numpy_support import as_dtype

        type_ = types.unliteral(type_)
        if isinstance(type_, types.NoneType):
            return Fixed(None)
        if isinstance(type_, types.Number | types.Boolean):
            boxed = _BOXED[as_dtype(type_).kind]
            return Scalar(boxed, PYTHON_DTYPES[boxed])
        if isinstance(type_, types.BaseTuple):
            parts = [self._forecast(each, (*place, at)) for at, each in enumerate(type_)]
            return tuple.__new__(getattr(type_, "instance_class", tuple), parts)
        if isinstance(type_, types.Array):
            alias = returned_alias(self.function, place)
            return self._array(type_, require_supported(as_dtype(type_.dtype)), alias)
        raise UnsupportedError(f"{self.name} returns a value of type {type_}.", USE_HOST_CALL)

    def _array(self, type_: Any, dtype: Any, alias: Alias | None) -> Any:
        extents = (Found(),) * type_.ndim
        base = self.bound.get(alias.parameter) if alias else None
        if alias is None or not isinstance(base, TracedArray):
            order = plain_order("F" if type_.layout == "F" else "C", type_.ndim)
            return Fresh(dtype, extents, tuple(order), type_.mutable)
        at = next(at for at, each in enumerate(self.request.arrays) if each is base)
        if alias.kind == "itself":
            return Passed(at)
        steps = tuple(step for step in base.steps if isinstance(step, int))
        if alias.kind == "slice" and len(steps) == base.ndim == type_.ndim:
            return ViewOf(at, dtype, extents, steps)
        raise UnsupportedError(
            f"{self.name} may return a view of its argument {alias.parameter!r}.",
            "Return a copy, or take the view outside that function.",
        )

    def emit(self) -> Any:
        if not native.can_call(self.overload, self.types):
            return emit_host_call(self.request, self.result, self.name)
        # `recompile` replaces an overload, with the globals as they are then.
        overloads = Attribute(held(self.function, self.function.__name__), "overloads")
        current_inputs().guard(Is(Item(overloads, self.overload.signature.args), self.overload))
        numbers = native.emit_call(self.overload, self.types, self.values, self.name)
        return map_leaves(_boxed, numbers)


def _boxed(number: TracedScalar | None) -> Any:
    return None if number is None else apply_rule(_BOXED[number.dtype.kind], number)
