"""Calls that only look something up, which a guard can therefore repeat at every call."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from ngjit.contract.signature import Attribute, Satisfies
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.following import CACHED_FUNCTION
from ngjit.frontend.outside.effects import is_listed, owner_of
from ngjit.frontend.outside.exact_values import state_of
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.outside.provenance import is_record, is_user_function, package_of
from ngjit.frontend.outside.proxies import Foreign, real_of
from ngjit.frontend.outside.purity import only_looks_up
from ngjit.frontend.outside.reach import is_library_object, is_shared
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.creations import promote
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.recording.registry import FUNCTIONS, NO_RULE
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import possible_values
from ngjit.ir.casts import parts
from ngjit.trees import leaves, map_leaves


@dataclass(eq=False)
class _LookUp:
    call: Callable[[], Any]

    @property
    def result(self) -> Any:
        return self.call()


def is_look_up(function: Any, args: tuple[Any, ...]) -> bool:
    unbound = getattr(function, "__func__", function)
    if type(unbound) is CACHED_FUNCTION:
        is_outside = current_inputs().origin(unbound) is not None
        promote(unbound)  # if the traced code made it
        return is_outside and is_user_function(unbound.__wrapped__)
    if function is np.frombuffer:  # the view is one more outside array
        return bool(args) and issubclass(type(args[0]), Foreign)
    if function is np.datetime64:
        return bool(args) and type(args[0]) is str and args[0].lower() in ("now", "today")
    return type(function) is weakref.ref or only_looks_up(function)


def look_up(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The lifted result, whose source is the same call."""
    inputs, name = current_inputs(), f"{getattr(function, '__name__', 'reference')}()"
    if type(function) is CACHED_FUNCTION and any(map(_depends_on_data, leaves((args, kwargs)))):
        return FUNCTIONS[NO_RULE](function, *args, **kwargs)  # so that its own cache serves

    def real(value: Any) -> Any:
        if isinstance(value, TracedScalar):
            return value.constant(f"An argument of {name}")
        inputs.pin(value)
        return real_of(value)

    if (
        (inputs.graph.managers or np.geterr() != inputs.callers_error_modes)
        and is_listed(function, ("numpy", "scipy"))
        and only_looks_up(function)
    ):
        raise UnsupportedError(
            f"{name} reads a setting that a `with` of this function may change.",
            "Read the setting before the call, and pass it as an argument.",
        )
    if type(getattr(function, "__func__", None)) is CACHED_FUNCTION:
        function, args = function.__func__, (function.__self__, *args)
    args, kwargs = map_leaves(real, (args, kwargs))
    _require_unwritten((owner_of(function), function, args, kwargs), name)
    repeated = _LookUp(functools.partial(function, *args, **kwargs))
    with not_tracing():
        value = repeated.result
    source = Attribute(held(repeated, name), "result")
    if _is_made_anew(value, repeated):
        inputs.guard(Satisfies(source, functools.partial(_has_state, state_of(value))))
        return value
    return inputs.lift(value, source)


def _depends_on_data(value: Any) -> bool:
    numbers = (each.number for each in possible_values(value) if isinstance(each, TracedScalar))
    return is_out_of_reach(part.value for number in numbers for part in parts(number))


def _require_unwritten(operands: Any, name: str) -> None:
    """The guard runs before the program, so it would miss a write to an operand's arrays."""
    inputs = current_inputs()
    refusal = UnsupportedError(
        f"The result of {name} must be known when the function is compiled, but the function "
        "writes to an array that it depends on.",
        "Compute it outside the compiled function and pass it as an argument.",
    )
    objects = [each for each in leaves(operands) if is_library_object(each)]

    def check() -> None:
        written = (each.real for each in inputs.arrays if each.traced.buffer.is_written)
        if any(is_shared(array, objects) for array in written):
            raise refusal

    if objects:
        inputs.graph.final_checks.append(check)


def _is_made_anew(value: Any, repeated: _LookUp) -> bool:
    """Is it an object that would be guarded by its identity, though each call makes another?"""
    is_plain = isinstance(value, np.ndarray | np.generic | Collection | Number)
    if (is_plain and package_of(type(value)) in ("builtins", "numpy")) or is_record(type(value)):
        return False
    with not_tracing():
        return not isinstance(value, Collection) and repeated.result is not value


def _has_state(expected: Any, value: Any) -> bool:
    return bool(state_of(value) == expected)
