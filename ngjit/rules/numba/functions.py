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
from ngjit.frontend.calls.dispatch import call, call_decorated
from ngjit.frontend.calls.functions import call_user_function
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import current_graph, not_tracing
from ngjit.frontend.recording.registry import NUMBA, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.scalar import PYTHON_DTYPES, TracedScalar, is_number
from ngjit.frontend.values.storage import constant_array, require_supported
from ngjit.rules.common.layout import has_contiguous_flag, plain_order
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.objects import sendable
from ngjit.rules.host.parts import Fixed, Found, Fresh, Passed, Scalar, ViewOf
from ngjit.rules.host.trials.forecast import USE_HOST_CALL
from ngjit.rules.host.trials.probing import Request
from ngjit.rules.numba import native
from ngjit.rules.numba.arithmetic import numbas_arithmetic
from ngjit.rules.numba.bodies import Alias, Body, only_reads_lists, returned_alias, typed_body
from ngjit.rules.numba.inlining import inlinable_copy, is_same_type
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
    args, kwargs = _with_traced_arrays(args), {k: _with_traced_arrays(v) for k, v in kwargs.items()}
    if not hasattr(function, "py_func"):
        return call_ufunc(function, args, kwargs)
    if function.targetoptions.get("forceobj"):
        return call_decorated(function.py_func, *args, **kwargs)
    try:
        prepared = _Call(function, args, kwargs)
    except NumbaError:
        if is_decorated:  # Numba gives this call no meaning at all
            return call_decorated(function.py_func, *args, **kwargs)
        raise
    return prepared.emit()


def _with_traced_arrays(value: Any) -> Any:
    """A list without a real array stays the same object, since the function may change it."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_with_traced_arrays, value))
    if type(value) is list and np.ndarray in map(type, value):
        return list(map(_with_traced_arrays, value))
    return constant_array(value) if type(value) is np.ndarray else value


def _with_traced_numbers(value: Any) -> Any:
    """Python would do its own arithmetic on two constants."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_with_traced_numbers, value))
    return as_value(value) if is_number(value) else value


def numba_type(value: Any) -> Any:
    """`numba.typeof` of what the value will be at run time."""
    from numba import from_dtype, typeof, types

    if isinstance(value, TracedArray):
        layout = next((order for order in "CF" if has_contiguous_flag(value, order)), "A")
        return types.Array(from_dtype(value.dtype), value.ndim, layout, not value.writeable)
    if isinstance(value, TracedScalar):
        return from_dtype(value.dtype)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(numba_type, value)), type(value))
    if type(value) is list and len(item_types := set(map(numba_type, value))) == 1:
        return types.List(item_types.pop(), reflected=True)
    if isinstance(value, list | dict | set):
        raise UnsupportedError(
            f"A Numba function is given a {type(value).__name__} that has no type in Numba.",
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
        self.args, self.kwargs = args, kwargs

    @functools.cached_property
    def body(self) -> Body:
        return typed_body(self.function, self.overload.signature.args)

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
            alias = returned_alias(self.body, place)
            return self._array(type_, require_supported(as_dtype(type_.dtype)), alias)
        raise UnsupportedError(f"{self.name} returns a value of type {type_}.", USE_HOST_CALL)

    def _array(self, type_: Any, dtype: Any, alias: Alias | None) -> Any:
        extents = (Found(),) * type_.ndim
        base = self.values[alias.position] if alias else None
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
            f"{self.name} may return a view of its argument number {alias.position + 1}.",
            "Return a copy, or take the view outside that function.",
        )

    def emit(self) -> Any:
        # `recompile` replaces an overload, with the globals as they are then.
        overloads = Attribute(held(self.function, self.function.__name__), "overloads")
        current_inputs().guard(Is(Item(overloads, self.overload.signature.args), self.overload))
        if copy := self._inlinable():
            return self._inline(copy)
        if native.can_call(self.overload, self.types):
            numbers = native.emit_call(self.overload, self.types, self.values, self.name)
            return _boxed(numbers, self.overload.signature.return_type)
        if self._lists() and not only_reads_lists(self.body):
            raise UnsupportedError(
                f"{self.name} is given a list, which it may change.", "Pass an array or a tuple."
            )
        send = functools.partial(sendable, callee=self.name)
        self.request = Request(self.function, *map_leaves(send, (self.args, self.kwargs)))
        self.request.written += [each for each in self.request.arrays if each.writeable]
        result = self._forecast(self.overload.signature.return_type, ())
        value = emit_host_call(self.request, result, self.name)
        return _boxed(value, self.overload.signature.return_type)

    def _lists(self) -> list[list[Any]]:
        pending = list(self.bound.values())
        for each in pending:
            pending += each if isinstance(each, tuple | list) else ()
        return [each for each in pending if type(each) is list]

    def _inlinable(self) -> Any:
        from numba.core.errors import NumbaError

        is_converted = not all(map(is_same_type, self.types, self.overload.signature.args))
        has_narrow_constants = any(
            isinstance(item, np.generic) and not isinstance(item, float | complex)
            for each in self._lists()
            for item in each
        )
        if is_converted or has_narrow_constants or current_graph().lessons.calls_numba:
            return None
        try:
            return inlinable_copy(self.function, self.overload, self.body)
        except NumbaError:  # a global has changed since Numba compiled it
            return None

    def _inline(self, copy: Any) -> Any:
        current_graph().has_inlined_numba = True
        lists = [(each, each[:]) for each in self._lists()]
        args = _with_traced_numbers(self.args)
        kwargs = {name: _with_traced_numbers(each) for name, each in self.kwargs.items()}
        with numbas_arithmetic():
            result = call_user_function(copy, args, kwargs)
        for changed, before in lists:
            if not is_same_list(changed, before):
                _boxed(changed, numba_type(before))
        return _boxed(result, self.overload.signature.return_type)


def _boxed(value: Any, type_: Any) -> Any:
    """As Numba hands it to Python. Inside another Numba function, a number keeps its type."""
    from numba import types
    from numba.np.numpy_support import as_dtype

    type_ = types.unliteral(type_)
    if isinstance(type_, types.Number | types.Boolean):
        dtype = as_dtype(type_)
        return call(dtype.type if current_graph().scalar_operator else _BOXED[dtype.kind], value)
    if isinstance(type_, types.BaseTuple):
        return tuple.__new__(type(value), map(_boxed, value, type_))
    if isinstance(type_, types.List):
        value[:] = [_boxed(each, type_.dtype) for each in value]
    return value
