"""Leaving a call on dates, records or strings to the library itself."""

from __future__ import annotations

from typing import Any

from ngjit.frontend.calls.libraries import call_without_rule
from ngjit.frontend.outside.purity import is_pure
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import RunTimeObject, Traced
from ngjit.ir.casts import parts
from ngjit.rules.host.calls import call_on_host
from ngjit.trees import leaves, map_leaves


def call_plainly(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Dates that are arguments become constants, so that Python's own types can come of them."""
    traced = [x for x in leaves((args, kwargs)) if isinstance(x, Traced | RunTimeObject)]
    if not (is_pure(function, kwargs) and all(map(_can_be_constant, traced))):
        return call_on_host(function, *args, **kwargs)
    args, kwargs = map_leaves(
        lambda x: x.constant("This date") if isinstance(x, TracedScalar) else x, (args, kwargs)
    )
    return call_without_rule(function, args, kwargs)


def _can_be_constant(value: Any) -> bool:
    return type(value) is TracedScalar and not is_out_of_reach(x.value for x in parts(value.number))
