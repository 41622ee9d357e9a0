"""Calling what `numba.vectorize` and `numba.guvectorize` make.

A call on empty arrays runs no kernel, and makes Numba choose the loop, and so the result's dtype.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_shape, kept_order
from ngjit.frontend.values.storage import require_supported
from ngjit.ir.linear import Index
from ngjit.rules.common.promotion import stand_in, weak_type
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.parts import Fresh, Passed, Scalar
from ngjit.rules.host.trials.forecast import USE_HOST_CALL
from ngjit.rules.host.trials.probing import Request
from ngjit.rules.numba import native
from ngjit.trees import leaves

Core = list[str]
"""The names of an operand's core dimensions."""


def call_ufunc(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = f"The Numba ufunc {function.__name__}"
    if unknown := sorted(kwargs.keys() - {"out", "dtype", "casting"}):
        raise UnsupportedError(f"{name} is called with {unknown[0]}=.", USE_HOST_CALL)
    options = {key: value for key, value in kwargs.items() if key != "out"}
    is_generalised = hasattr(function, "gufunc_builder")
    takes, gives = _cores(function) if is_generalised else ([[]] * function.nin, [[]])
    inputs = [each if weak_type(each) else as_value(each) for each in args[: len(takes)]]
    outputs = [*args[len(takes) :], *leaves(kwargs.get("out", ()))]
    outputs = [] if all(each is None for each in outputs) else outputs
    if not all(isinstance(each, TracedArray) for each in outputs):
        raise UnsupportedError(f"{name} is given only some outputs as arrays.", USE_HOST_CALL)
    dtypes = _result_dtypes(function, [*inputs, *outputs], takes + gives, options)
    if not (is_generalised or outputs or options) and (found := _scalar_loop(function, inputs)):
        return native.emit_call(found, found.signature.args, inputs, name)

    request = Request(function, (*inputs, *outputs), options, outputs[:])
    if is_generalised:  # its kernel gets the arrays themselves
        request.written += [each for each in request.arrays if each.writeable]
    first = len(request.arrays) - len(outputs)
    results: list[Any] = [Passed(first + at) for at in range(len(outputs))]
    results += [
        _new_result(inputs, takes, gives[at], dtypes[at]) for at in range(len(outputs), len(gives))
    ]
    return emit_host_call(request, results[0] if len(results) == 1 else tuple(results), name)


def _cores(function: Any) -> tuple[list[Core], list[Core]]:
    """Of the inputs and of the outputs."""
    from numba.np.ufunc.sigparse import parse_signature

    takes, gives = parse_signature(function.gufunc_builder.signature)
    return takes, gives


def _result_dtypes(
    function: Any, operands: Sequence[Any], cores: Sequence[Core], options: dict[str, Any]
) -> list[Any]:
    are_weak = all(map(weak_type, operands))
    models = [
        stand_in(each)
        if weak_type(each) and not are_weak
        else np.empty((0, *[1] * len(core)), as_value(each).dtype)
        for each, core in zip(operands, cores, strict=False)
    ]
    with not_tracing():
        return [require_supported(each.dtype) for each in leaves(function(*models, **options))]


def _scalar_loop(function: Any, inputs: Sequence[Any]) -> Any:
    """The kernel, if the inputs are numbers that the ufunc would pass to it as they are."""
    from numba import from_dtype

    values = list(map(as_value, inputs))
    if not all(isinstance(each, TracedScalar) for each in values):
        return None
    dtypes = [each.dtype for each in values]
    weak = list(map(weak_type, inputs))
    asked = dtypes if all(weak) else [a or b for a, b in zip(weak, dtypes, strict=True)]
    if list(function.ufunc.resolve_dtypes((*asked, None))[:-1]) != dtypes:
        return None
    kernels = function._dispatcher.overloads.values()
    types = tuple(map(from_dtype, dtypes))
    found = next((each for each in kernels if each.signature.args == types), None)
    return found if found and not found.objectmode and native.can_call(found, types) else None


def _new_result(inputs: Sequence[Any], takes: Sequence[Core], core: Core, dtype: Any) -> Any:
    lengths: dict[str, Index] = {}
    outer = []
    for value, names in zip(inputs, takes, strict=True):
        if getattr(value, "ndim", 0) < len(names):
            raise ValueError("An input operand does not have enough dimensions")
        if isinstance(value, TracedArray):
            rank = value.ndim - len(names)
            lengths |= zip(names, value.extents[rank:], strict=True)
            outer.append(value.transposed(range(rank)))
    shape = broadcast_shape(*(each.extents for each in outer))
    extents = (*shape, *(lengths[name] for name in core))
    order = (*kept_order(outer, len(shape)), *range(len(shape), len(extents)))
    return Fresh(dtype, extents, order) if extents else Scalar(dtype.type, dtype)
