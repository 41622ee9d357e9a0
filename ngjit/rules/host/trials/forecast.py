"""From a few trials to a description of a host call's result that holds for every run.

A forecast can be wrong, so each run is checked against it (see `receivers`).
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.effects import is_impure
from ngjit.frontend.outside.reach import is_shared, share_memory
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import parts
from ngjit.ir.index import INT64_MAX, greatest, upper_bound
from ngjit.ir.linear import product, values_in
from ngjit.ir.types import is_supported
from ngjit.rules.host import catalog
from ngjit.rules.host.made import is_labelled
from ngjit.rules.host.parts import (
    Extent,
    Fixed,
    Found,
    Fresh,
    Made,
    OneOf,
    Part,
    Passed,
    Scalar,
    UnholdableError,
    ViewOf,
    part_for,
)
from ngjit.rules.host.shape_rules import written_forecast
from ngjit.rules.host.trials.data_dependent import with_other_dtypes
from ngjit.rules.host.trials.probing import Prober, Request, Trial
from ngjit.trees import leaves, map_leaves, with_leaves

MAX_RESULT_PARTS = 256  # each is a word or a buffer, and code to use it
_OF_LABELS = ("len", "shape", "size", "__contains__")  # constants, if the code needs them to be
USE_HOST_CALL = "Wrap it in ngjit.ops.host_call, whose like= gives the result's shape and dtype."


class NoTrialError(Exception):
    """Every trial raised. `error` is what to tell the user, unless real data does better."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def forecast(request: Request) -> Any:
    """The result, with a `Part` in place of each leaf. May add to `request.written`."""
    request.is_known = True
    if catalog.is_untried(request.function):
        model = catalog.untried_result(request.function)
        return (
            Made(model) if catalog.makes_manager(request.function) else _plain_part(request, model)
        )
    if written := written_forecast(request.function, request.args, request.kwargs):
        return written
    request.is_known = catalog.is_elementwise(request.function) and not request.objects
    if not request.is_known:
        numbers = (each for each in request.leaves if isinstance(each, TracedScalar))
        need = NeedsConstant([part.value for x in numbers for part in parts(x.number)], "This size")
        if need.sizes and not (need.control_flow or need.reads_data):
            raise need
    return with_other_dtypes(request, _from_trials(request))


def _from_trials(request: Request) -> Any:
    prober = Prober(request)
    varies_data = True
    if prober.long_axes and catalog.is_scalable(request.function) and not request.objects:
        if trials := prober.trials(shorten=True):
            reading = _Reading(request, trials)
            if reading.is_settled(bool(prober.unknowns)):
                return reading.result()
            varies_data = reading.is_shaped_by_data
        prober.errors.clear()
    if trials := prober.trials(shorten=False, vary_data=varies_data):
        return _Reading(request, _as_objects(trials)).result()
    unwritten = [array for array in request.arrays if array.writeable and not request.writes(array)]
    if unwritten and any("read-only" in str(error) for error in prober.errors):
        request.written += unwritten
        return _from_trials(request)
    _explain_failure(request, prober.errors)


def _explain_failure(request: Request, errors: list[Exception]) -> NoReturn:
    name = catalog.describe(request.function)
    for integer in request.integers:
        need = NeedsConstant(values_in(integer), f"An integer argument of {name}")
        if not need.reads_data:
            raise need
    if len({(type(error), str(error)) for error in errors}) == 1:
        # No data made a difference, so it is the shapes, the dtypes or the options.
        errors[0].add_note(f"ngjit called {name} on stand-in data, to learn its result's type.")
        raise NoTrialError(errors[0])
    reason = f"The type of the result of {name} is unknown: on stand-in data it raised"
    raise NoTrialError(UnsupportedError(f"{reason} {errors[0]!r}.", USE_HOST_CALL))


def _plain_part(request: Request, value: Any, arguments: Sequence[Any] = ()) -> Part:
    try:
        return part_for(value, arguments)
    except UnholdableError as error:
        name = catalog.describe(request.function)
        raise UnholdableError(f"{name} {error.reason}", error.remedy) from None


def _as_objects(trials: list[Trial]) -> list[Trial]:
    """A list or a dict that is long, or whose length varies, is held as one object."""
    results = [trial.result for trial in trials]
    first, *others = (map_leaves(lambda _: None, each) for each in results)
    is_open = any(type(each) in (list, dict) for each in (first, *_items(first)))
    if len(leaves(first)) > MAX_RESULT_PARTS or (is_open and any(x != first for x in others)):
        return [
            replace(x, result=_Whole(x.result)) for x in trials if type(x.result) is type(first)
        ]
    return trials


def _items(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple) else ()


def _shapes(result: Any) -> list[tuple[int, ...]]:
    return [each.shape for each in leaves(result) if type(each) is np.ndarray]


@dataclass
class _Whole:
    result: Any


def outline_of(result: Any) -> Any:
    """All of a result but its extents and its values."""

    def kind_of(leaf: Any) -> Any:
        return (leaf.dtype, leaf.ndim) if type(leaf) is np.ndarray else type(leaf)

    return map_leaves(kind_of, result)


class _Reading:
    """What the trials of one request have in common."""

    def __init__(self, request: Request, trials: Sequence[Trial]) -> None:
        self.request, outline = request, outline_of(trials[0].result)
        self.trials = [trial for trial in trials if outline_of(trial.result) == outline]
        self._outline_varies = len(self.trials) < len(trials)
        others = (trial for trial in trials if outline_of(trial.result) != outline)
        usual = [trial.sizes for trial in self.trials]
        self._on_other_data = [trial for trial in others if trial.sizes in usual]
        self.columns = list(zip(*(leaves(trial.result) for trial in self.trials), strict=True))
        self._differs_by_data = any(
            first.sizes == second.sizes and _shapes(first.result) != _shapes(second.result)
            for first, second in itertools.combinations(self.trials, 2)
        )
        self.is_shaped_by_data = self._differs_by_data or catalog.is_shaped_by_data(
            request.function
        )
        # A table's length is its own, and the next one may have another.
        self._is_labelled = any(map(is_labelled, request.leaves))
        self.parts = [self._part(column) for column in self.columns]

    def _extents_of_parts(self) -> list[Extent]:
        return [n for part in self.parts if isinstance(part, Fresh | ViewOf) for n in part.extents]

    def is_settled(self, has_unknowns: bool) -> bool:
        """Would trials at full size tell no more?"""
        has_found = any(isinstance(extent, Found) for extent in self._extents_of_parts())
        if any(isinstance(part, ViewOf | Made) for part in self.parts) or len(self.trials) < 2:
            return False
        shortened = [n for n in self.trials[0].sizes if isinstance(n, int)]
        if any(len({trial.sizes[n] for trial in self.trials}) < 2 for n in shortened):
            return False  # an extent that follows such an axis would pass for a constant
        return has_unknowns or self.is_shaped_by_data or not has_found

    def result(self) -> Any:
        self._prefer_constants()
        if not self.trials[0].has_true_strides and any(isinstance(p, ViewOf) for p in self.parts):
            raise UnsupportedError(
                f"{catalog.describe(self.request.function)} gives a view of an array whose strides "
                "are known only at run time."
            )
        usual = with_leaves(self.trials[0].result, self.parts)
        has_plain_parts = all(isinstance(part, Fixed | Scalar | Fresh) for part in self.parts)
        others: list[Any] = []
        for outline, trial in ((outline_of(x.result), x) for x in self._on_other_data):
            if has_plain_parts and all(outline != outline_of(each) for each in others):
                others.append(trial.result)
        return OneOf((usual, *(map_leaves(self._any_like, x) for x in others))) if others else usual

    def _any_like(self, value: Any) -> Part:
        """One trial does not tell which of an array's extents follow the sizes."""
        if type(value) is not np.ndarray or not is_supported(value.dtype):
            return _plain_part(self.request, value)
        sizes = self.trials[0].sizes
        extents = tuple(Found() if sizes or not n else n for n in value.shape)
        return Fresh(value.dtype, extents, tuple(range(value.ndim)))

    def _prefer_constants(self) -> None:
        """A size from scalar arguments makes better code as a constant; a type has to be one."""
        extents = self._extents_of_parts()
        has_found = not self.is_shaped_by_data and any(isinstance(n, Found) for n in extents)
        for integer in self.request.integers:
            if self._outline_varies or has_found or greatest(integer, 0) in extents:
                need = NeedsConstant(values_in(integer), "The shape of this result")
                if not need.reads_data and (self._outline_varies or not need.control_flow):
                    raise need

    def _part(self, column: Sequence[Any]) -> Part:
        first = column[0]
        if type(first) is not np.ndarray or not is_supported(first.dtype):
            return self._object_part(column)
        extents = self._extents(column)
        widest = max(column, key=lambda array: sum(n > 1 for n in array.shape))
        for argument in range(len(self.request.arrays)):
            pairs = [(c, t.arrays[argument]) for c, t in zip(column, self.trials, strict=True)]
            if all(result is given for result, given in pairs):
                return Passed(argument)
            shares = {np.may_share_memory(result, given) for result, given in pairs if result.size}
            if shares == {True}:
                return ViewOf(argument, first.dtype, extents, widest.strides)
            self._outline_varies |= True in shares  # `matrix_power(a, 1)` is `a` itself
        given = zip(self.trials[0].values, self.request.leaves, strict=True)
        is_borrowed = is_shared(first, [x for x, leaf in given if not isinstance(leaf, Traced)])
        order = sorted(range(first.ndim), key=lambda axis: -abs(widest.strides[axis]))
        return Fresh(first.dtype, extents, tuple(order), first.flags.writeable, is_borrowed)

    def _object_part(self, column: Sequence[Any]) -> Part:
        first, given = column[0], self.trials[0].values
        if type(first) is _Whole:
            shared = (at for at, each in enumerate(given) if share_memory(first.result, each))
            return Made(first.result, tuple(shared))
        part = _plain_part(self.request, first, given)
        if isinstance(part, Fixed) and not all(map(part.matches, column)):
            return Made(first)
        if type(first) in (int, bool) and self._is_labelled:
            name = catalog.name_of(self.request.function)
            is_size = name in _OF_LABELS and not catalog.takes_caution()
            return Fixed(first) if is_size or name == "ndim" else part
        return part

    def _extents(self, column: Sequence[Any]) -> tuple[Extent, ...]:
        axes = list(zip(*(array.shape for array in column), strict=True))
        if self._is_labelled and axes and catalog.takes_caution():
            return (Found(),) * len(axes)
        if self.is_shaped_by_data and not self._differs_by_data:
            # The stand-ins did not show which axis follows the data, so any of them might.
            return tuple(self._found(lengths) for lengths in axes)
        return tuple(self._extent(lengths) for lengths in axes)

    def _extent(self, lengths: tuple[int, ...]) -> Extent:
        if not any(lengths) and 0 not in self.request.extents and self.request.arrays:
            return Found()  # a search that found nothing in the stand-ins
        if len(set(lengths)) == 1:
            # A made object's model has the sizes of one trial.
            may_differ = self.request.takes_made and not is_impure(self.request.function)
            return Found() if may_differ and current_graph().sizes else lengths[0]
        for index in self.trials[0].sizes:
            if lengths == tuple(trial.sizes[index] for trial in self.trials):
                return index if index in self.request.extents else greatest(index, 0)
        return self._found(lengths)

    def _found(self, lengths: tuple[int, ...]) -> Found:
        """A bound lets later arrays of this extent have constant strides."""
        arrays = self.request.arrays
        if catalog.is_no_longer_than_input(self.request.function):
            items = sum(upper_bound(product(greatest(n, 1) for n in a.extents)) for a in arrays)
            return Found(min(items + len(self.request.leaves), INT64_MAX))
        longest = (max((n for a in t.arrays for n in a.shape), default=0) for t in self.trials)
        fits = all(length <= most for length, most in zip(lengths, longest, strict=True))
        if fits and not (self.is_shaped_by_data or self.request.integers):
            return Found(max(map(upper_bound, self.request.extents), default=0))
        return Found()
