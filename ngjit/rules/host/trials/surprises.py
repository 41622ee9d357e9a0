"""Host calls that do what no trial showed.

If the program has had no effect yet, the call notes what it met and starts again, with a program
that expects that too. To the caller, the first run was one more trial.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from mlir import ir

from ngjit.contract.signature import Caught, HasLength, HostCall, Restart
from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.outside.inputs import current_inputs, held
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.ir.operations import ancestors
from ngjit.rules.host import catalog
from ngjit.rules.host.objects import spare_of
from ngjit.rules.host.parts import Fixed, Found, Fresh, Made, OneOf, Passed, Same, Scalar, part_for
from ngjit.rules.host.trials.probing import Request, model_of
from ngjit.trees import leaves, leaves_like, map_leaves, with_leaves

MAX_SURPRISES = 16  # for one call; every other one costs a compilation
MAX_ALTERNATIVES = 4  # the code after the call is traced once for each
_ANY: Any = object()  # an extent that the forecast is left to tell


@dataclasses.dataclass
class _News:
    """A program fits only while this is empty, and a surprise adds to it."""

    items: list[None] = dataclasses.field(default_factory=list)


class _Surprise(NamedTuple):
    parts: Any
    whole: Made | None  # for a list or a dict, whose length may never settle


def _has_had_effects() -> bool:
    calls = [each.call if isinstance(each, Caught) else each for each in current_graph().host_calls]
    are_repeatable = all(isinstance(each, HostCall) and each.is_repeatable for each in calls)
    return not are_repeatable or bool(current_graph().holds or current_inputs().arrays.written())


class Site:
    """A host call, as it is known from one compilation of a function to the next."""

    def __init__(self, request: Request) -> None:
        self._history, self._name = current_graph().history, catalog.describe(request.function)
        self._key = (user_line(), self._name, *request.kwargs, *map(_kind_of, request.leaves))
        self._surprises = list(self._history.surprises.get(self._key, ()))
        self._news = current_graph().own(_News).items
        self._usual: list[_Surprise] = []  # the next trials, on other data, may not show it again
        self.can_restart = not _has_had_effects()

    def widened(self, forecast: Any) -> Any:
        """The forecast, with room for what the call has been seen to give."""
        usual = forecast.alternatives[0] if isinstance(forecast, OneOf) else forecast
        if all(isinstance(part, Fresh | Scalar | Fixed) for part in leaves(usual)):
            self._usual = [_Surprise(map_leaves(_without_indices, usual), None)]
        for each in self._surprises:
            forecast = joined(forecast, each.parts, each.whole)
        return forecast

    def sample(self, request: Request) -> dict[int, Any]:
        """The real values of those arguments that come from outside, or that a run has shown."""
        inputs, found = current_inputs(), {}
        for at, leaf in enumerate(request.leaves):
            if isinstance(leaf, TracedArray) and (known := inputs.origin(leaf)):
                found[at] = known.real
            elif isinstance(leaf, TracedScalar) and (source := inputs.source_of_number(leaf)):
                found[at] = inputs.graph.scalar_inputs.get(source, leaf.with_value(1))
        shown = self._history.samples.get(self._key, {})
        return shown if shown and _fit(request.leaves, shown) else found

    def has_shown(self, request: Request) -> bool:
        return request.sample is self._history.samples.get(self._key)

    def settle(self, otherwise: Callable[[], None] = lambda: None) -> None:
        """The call has been emitted. In a loop, what follows it may also come before it."""

        def decide() -> None:
            self.can_restart = not _has_had_effects()
            if not self.can_restart:
                otherwise()

        current_inputs().guard(HasLength(held(self._news, "what host calls have given"), 0))
        around = ancestors(ir.InsertionPoint.current.block.owner.operation)
        main = current_graph().main
        if all(op == main or op.name in ("scf.if", "builtin.module") for op in around):
            decide()
        else:
            current_graph().final_checks.append(decide)

    def meet(self, result: Any, arguments: Sequence[Any]) -> None:
        """At run time: note a result that was not forecast, and start again if that is allowed."""
        known = self._history.surprises.setdefault(self._key, [])
        with contextlib.suppress(UnsupportedError):
            parts = map_leaves(lambda leaf: _part_met(leaf, arguments), result)
            if len(known) < MAX_SURPRISES:
                is_open = any(type(x) in (list, dict) for x in (result, *_items(result)))
                known.append(_Surprise(parts, Made(_kept(result)) if is_open else None))
                known += self._usual
        if len(known) > len(self._surprises):
            self._start_again()

    def show(self, values: dict[int, Any]) -> NoReturn:
        """At run time: note the arguments, for trials."""
        self._history.samples[self._key] = {at: _kept(each) for at, each in values.items()}
        self._start_again()
        raise AssertionError("only a call that can start again takes a sample")

    def _start_again(self) -> None:
        self._news.append(None)
        if self.can_restart:
            self._history.restarts += 1
            raise Restart


def _kept(value: Any) -> Any:
    """A copy, or else the object itself, as for a factorisation that an extension holds."""
    with contextlib.suppress(UnsupportedError):
        return spare_of(value)
    return value


def _items(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple) else ()


def _kind_of(leaf: Any) -> Any:
    if isinstance(leaf, Traced):
        return leaf.dtype, leaf.ndim
    return leaf if type(leaf) in (str, int, bool) else type(model_of(leaf))


def _fit(arguments: Sequence[Any], sample: dict[int, Any]) -> bool:
    arrays = ((x, sample[at]) for at, x in enumerate(arguments) if isinstance(x, TracedArray))
    axes = (pair for x, real in arrays for pair in zip(x.extents, real.shape, strict=True))
    return all(extent == length for extent, length in axes if isinstance(extent, int))


def _part_met(value: Any, arguments: Sequence[Any]) -> Any:
    arrays = [each for each in arguments if type(each) is np.ndarray]
    if any(value is each for each in arrays):
        return Passed(next(at for at, each in enumerate(arrays) if each is value))
    part = part_for(value, arguments)
    if isinstance(part, Fresh) and any(np.may_share_memory(value, each) for each in arrays):
        raise UnsupportedError("It is a view.")
    return dataclasses.replace(part, model=_kept(value)) if isinstance(part, Made) else part


def joined(forecast: Any, other: Any, whole: Made | None = None) -> Any:
    """A forecast that covers both. `whole` stands for the other result as one object."""
    alternatives = list(forecast.alternatives) if isinstance(forecast, OneOf) else [forecast]
    for at, each in enumerate(alternatives):
        if isinstance(each, Made) and whole and type(each.model) is type(whole.model):
            return forecast
        others = leaves_like(each, other)
        if others is None and whole and type(each) is type(other):
            alternatives[at] = whole
            break
        parts = list(map(_joined_part, leaves(each), others or ()))
        if others is not None and None not in parts:
            alternatives[at] = with_leaves(each, parts)
            break
    else:
        alternatives.append(map_leaves(of_any_shape, other))
    if len(alternatives) > MAX_ALTERNATIVES:
        return forecast
    return OneOf(tuple(alternatives)) if alternatives[1:] else alternatives[0]


def _joined_part(first: Any, second: Any) -> Any:
    """None if they are of different types."""
    match first, second:
        case Fresh(), Fresh():
            if (first.dtype, len(first.extents)) != (second.dtype, len(second.extents)):
                return None
            pairs = zip(first.extents, second.extents, strict=True)
            extents = tuple(
                n if m is _ANY or (type(n) is int and n == m) else Found() for n, m in pairs
            )
            return dataclasses.replace(first, extents=extents)
        case Fixed(), Fixed() if type(first.value) is type(second.value):
            return first if first.matches(second.value) else Made(second.value)
        case Fixed(), Scalar() if type(first.value) is second.type:
            return second
        case Made(), Made() if type(first.model) is type(second.model):
            return Made(first.model, tuple({*first.shared, *second.shared}))
        case Made(), Fixed() if type(first.model) is type(second.value):
            return first
    return first if isinstance(first, Scalar | Passed | Same) and first == second else None


def _without_indices(part: Any) -> Any:
    """They belong to one trace, and the next will find its own."""
    if not isinstance(part, Fresh):
        return part
    extents = tuple(n if isinstance(n, int | Found) else _ANY for n in part.extents)
    return dataclasses.replace(part, extents=extents)


def of_any_shape(part: Any) -> Any:
    is_array = isinstance(part, Fresh)
    return dataclasses.replace(part, extents=(Found(),) * len(part.extents)) if is_array else part
