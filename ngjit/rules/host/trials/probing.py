"""Trying a library function on harmless stand-ins, to see what kind of result it gives."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.outside.effects import is_impure
from ngjit.frontend.outside.exact_values import attribute_states, state_of
from ngjit.frontend.outside.reach import is_array_like
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar, as_index
from ngjit.frontend.values.shapes import kept_order
from ngjit.frontend.values.traced import Traced
from ngjit.ir.casts import parts
from ngjit.ir.index import lower_bound, upper_bound
from ngjit.ir.linear import Index
from ngjit.ir.types import kind
from ngjit.ir.view import dense_strides
from ngjit.rules.common.small_constants import if_known
from ngjit.rules.host import catalog
from ngjit.rules.host.made import MadeObject
from ngjit.rules.host.objects import Located, may_be_resized, spare_of
from ngjit.rules.host.recipes import call_with_recipes
from ngjit.rules.host.trials.isolation import Effects, contained, isolated
from ngjit.trees import leaves, leaves_like, with_leaves

Sizes: TypeAlias = dict[Index, int]
"""The value that each run-time integer, and each long axis, has in one trial."""
Filling: TypeAlias = Callable[[tuple[int, ...], bool, int], Any]
"""From a shape, whether the items are integers, and the argument's rank, to stand-in data."""

LONG_AXIS = 64  # up to this length, a trial costs less than compiling
MAX_INTEGER_ITEM = 15  # stand-in integers may be used as repeat counts


def _regular(shape: tuple[int, ...], integers: bool, rank: int) -> Any:
    """Increasing if a vector, positive definite if square, of full rank, and within (0, 1)."""
    if len(shape) < 2:
        steps = np.arange(shape[0]) + rank if shape else rank + 1
        return np.minimum(steps, MAX_INTEGER_ITEM) if integers else (steps + 1) / (steps + 3)
    items = np.random.default_rng(rank).uniform(0.1, 0.9, shape)
    if shape[-1] != shape[-2]:
        return items * 4 if integers else items
    off_diagonal = (items + np.swapaxes(items, -1, -2)) / (4 * max(shape[-1], 1))
    return np.eye(shape[-1]) * (1 if integers else 0.5) + off_diagonal


def _zeros(shape: tuple[int, ...], integers: bool, rank: int) -> Any:
    return 0


def _ones(shape: tuple[int, ...], integers: bool, rank: int) -> Any:
    return 1


def _probabilities(shape: tuple[int, ...], integers: bool, rank: int) -> Any:
    return 1 / max(shape[-1], 1) if shape and not integers else 1


def _large(shape: tuple[int, ...], integers: bool, rank: int) -> Any:
    return 100 + rank if integers else 1e4 * (rank + 1)


_FILLINGS: tuple[Filling, ...] = (_regular, _ones, _probabilities, _large, _zeros)


@dataclass
class Request:
    """A call to be made on the host. `written` arrays are passed writeable."""

    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    written: list[TracedArray] = field(default_factory=list)
    changed: list[Any] = field(default_factory=list)  # the objects that a trial changed
    copies: dict[int, Any] = field(default_factory=dict)  # those that the first trial was given
    sample: dict[int, Any] = field(default_factory=dict)  # real values of leaves, by position
    is_sample_enough: bool = False  # other data may surprise, which then costs only a compilation
    is_given_copies: bool = False  # it may keep its arrays, whose buffers die with the call
    is_unlisted: bool = False  # see `catalog.is_third_party_function`
    is_known: bool = False  # its result's type and shape do not rest on a guess
    is_repeatable: bool = False  # see `HostCall`
    may_raise: bool = True
    effects: Effects = field(default_factory=Effects)
    _indices: dict[Any, Index] = field(default_factory=dict)

    @property
    def leaves(self) -> list[Any]:
        return leaves((self.args, self.kwargs))

    @property
    def arrays(self) -> list[TracedArray]:
        return [leaf for leaf in self.leaves if isinstance(leaf, TracedArray)]

    @property
    def extents(self) -> list[Index]:
        return list(dict.fromkeys(extent for array in self.arrays for extent in array.extents))

    @property
    def integers(self) -> list[Index]:
        """The run-time integers that could be a size or an axis."""
        scalars = [leaf for leaf in self.leaves if self.is_size(leaf)]
        return list(dict.fromkeys(n for n in map(self.index, scalars) if not isinstance(n, int)))

    @property
    def naturals(self) -> list[Index]:
        """The extents and the integers that cannot be negative."""
        scalars = (x for x in self.leaves if self.is_size(x) and x.dtype.kind == "u")
        return [*self.extents, *map(self.index, scalars)]

    def index(self, integer: TracedScalar) -> Index:
        """The same one each time, though each widening of a narrow integer is a new value."""
        key = parts(integer.number)[0].value, integer.dtype
        if key not in self._indices:
            self._indices[key] = as_index(integer)
        return self._indices[key]

    @property
    def objects(self) -> list[Any]:
        return [leaf for leaf in self.leaves if isinstance(leaf, Located | MadeObject)]

    @property
    def takes_made(self) -> bool:
        """Is it given an object, made by a host call or not, whose size follows the program's?"""
        made = (each for each in self.leaves if type(each) is MadeObject)
        is_computed = any(not (each.source_ or each.is_of_constants_) for each in made)
        return is_computed or any(map(may_be_resized, self.leaves))

    def position_of(self, array: TracedArray) -> int | None:
        """Among the positional arguments and then the named; None if it lies inside one."""
        values = (*self.args, *self.kwargs.values())
        return next((at for at, each in enumerate(values) if each is array), None)

    def is_size(self, leaf: Any) -> bool:
        is_integer = isinstance(leaf, TracedScalar) and leaf.dtype.kind in "iu"
        return is_integer and not catalog.is_elementwise(self.function)

    def may_write(self, array: TracedArray) -> bool:
        """Another package gets its arrays as they are: it may reject or copy a read-only one."""
        return self.writes(array) or (self.is_unlisted and array.writeable)

    def writes(self, array: TracedArray) -> bool:
        return any(array is each for each in self.written)


@dataclass
class Trial:
    """One call that returned. `arrays` stood in for those of the request."""

    sizes: Sizes
    arrays: list[np.ndarray[Any, Any]]
    result: Any
    has_true_strides: bool
    values: list[Any]  # for all leaves


class Prober:
    """Runs trials for one request, and remembers the errors of those that failed."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.errors: list[Exception] = []
        extents = request.extents
        self.unknowns: list[Index] = list(
            dict.fromkeys(n for n in extents if not isinstance(n, int))
        )
        self.unknowns += [n for n in request.integers if n not in self.unknowns]
        options = [abs(n) for n in request.leaves if type(n) is int]
        fixed = sorted(n for n in extents if isinstance(n, int))
        short = [n for n in fixed if n <= LONG_AXIS]
        # Shortened axes stay longer than every number that they could be compared with.
        self._floor = max([2, *options, *short]) + 1
        self.long_axes = [n for n in fixed if n > max(LONG_AXIS, 4 * self._floor)]
        self._landmarks = sorted({*options, *fixed})

    def trials(self, shorten: bool, vary_data: bool = True) -> list[Trial]:
        """Calls with several sizes and, for the first size that works, with other data too."""
        found: list[Trial] = []
        sampled = [] if shorten else self._on_sample()
        if sampled and self.request.is_sample_enough and not self.unknowns:
            return sampled
        for sizes in self._sizes(shorten):
            trials = (self._attempt(sizes, filling, shorten) for filling in self._fillings())
            trial = next(filter(None, trials), None)
            if trial and not found and vary_data and self._data_may_matter():
                found += [trial, *filter(None, [self._attempt(sizes, _ones, shorten)])]
            elif trial:
                found.append(trial)
        for sizes in () if found or sampled or shorten else self._sizes_of_objects():
            trials = (self._attempt(sizes, filling, shorten) for filling in self._fillings())
            if trial := next(filter(None, trials), None):
                return [trial]
        return [*sampled, *found] if self._data_may_matter() or not found else found

    def _sizes_of_objects(self) -> Iterator[Sizes]:
        """A matrix or a table may take only arrays of its own length."""
        varying = [[n for n in x.extents if n in self.unknowns] for x in self.request.arrays]
        if max(map(len, varying), default=0) != 1:  # with more, the stand-ins could be vast
            return
        shapes = (getattr(model_of(each), "shape", ()) for each in self.request.objects)
        for length in dict.fromkeys(n for x in shapes if type(x) is tuple for n in x):
            yield {n: self._within(n, length) for n in self.unknowns}

    def _fillings(self) -> Sequence[Filling]:
        return _FILLINGS if any(isinstance(x, Traced) for x in self.request.leaves) else [_regular]

    def _on_sample(self) -> list[Trial]:
        """A trial with the real values of the arguments, as far as they are known."""
        sample, sizes = self.request.sample, dict[Index, int]()
        for at, leaf in enumerate(self.request.leaves):
            if at in sample and isinstance(leaf, TracedArray):
                sizes |= zip(leaf.extents, sample[at].shape, strict=True)
            elif at in sample and self.request.is_size(leaf):
                sizes[self.request.index(leaf)] = int(sample[at])
        if not sample or not all(n in sizes for n in self.unknowns):
            return []
        trial = self._attempt({n: sizes[n] for n in self.unknowns}, _regular, False, sample)
        return [trial] if trial else []

    def _data_may_matter(self) -> bool:
        function = self.request.function
        has_data = len(self._fillings()) > 1 or bool(self.request.sample)
        return has_data and not (is_impure(function) or catalog.is_elementwise(function))

    def _sizes(self, shorten: bool) -> Iterator[Sizes]:
        long_axes = self.long_axes if shorten else []
        # Two unrelated spacings, so that no formula of one axis mimics another axis in both.
        shortened = [
            {n: self._floor * times + gap * rank for rank, n in enumerate(long_axes)}
            for times, gap in ((1, 3), (2, 7))
        ]
        count = len(self.unknowns)
        if not count:
            yield from shortened[: 2 if long_axes else 1]  # type: ignore[misc]
            return
        rising, falling = range(5, 5 + 2 * count, 2), range(14 + 3 * count, 14, -3)
        marks = [shortened[0].get(n, n) for n in self._landmarks]
        common = dict.fromkeys([3, 2, 1, 0, -1, *marks, max(marks, default=0) + 2])
        rows: list[tuple[Sequence[int], int]] = [(rising, 0), (falling, 1)]
        rows += [([value] * count, 0) for value in common]
        for values, spacing in rows:
            pairs = zip(self.unknowns, values, strict=True)
            yield {**shortened[spacing], **{n: self._within(n, value) for n, value in pairs}}  # type: ignore[dict-item]

    def _within(self, unknown: Index, value: int) -> int:
        value = min(max(value, lower_bound(unknown)), upper_bound(unknown))
        return max(value, 0) if unknown in self.request.naturals else value

    def _attempt(
        self, sizes: Sizes, filling: Filling, shorten: bool, sample: dict[int, Any] | None = None
    ) -> Trial | None:
        request, copies = self.request, dict[int, Any]()
        true_strides = not (shorten and self.long_axes) and all(
            isinstance(step, int) for array in request.arrays for step in array.steps
        )
        with np.errstate(all="ignore"):
            values = list(self._stand_ins(sizes, filling, true_strides, sample or {}, copies))
        pairs = list(zip(values, request.leaves, strict=True))
        watched = [(value, leaf) for value, leaf in pairs if self._may_change(leaf)]
        limits: Any = contextlib.nullcontext()
        if request.is_unlisted:
            limits = contained(request.function, request.effects)
        try:
            with isolated(request.effects), not_tracing(), limits:
                before = [_state(value) for value, _ in watched]
                args, kwargs = with_leaves((request.args, request.kwargs), values)
                result = call_with_recipes(request.function, *args, **kwargs)
        except Exception as error:
            self.errors.append(error)
            return None
        finally:
            if request.effects.was_stopped:
                raise UnsupportedError(
                    f"{catalog.describe(request.function)} writes a file.",
                    "Call it outside the compiled function, or through ngjit.ops.host_call.",
                ) from None
        after = leaves_like((request.args, request.kwargs), (args, kwargs))
        if after is None or not is_same_list(after, values):
            raise UnsupportedError(
                f"{catalog.describe(request.function)} changes a list or a dict that it is given.",
                "Call it outside the compiled function.",
            )
        for (value, leaf), state in zip(watched, before, strict=True):
            if _has_changed(state, _state(value)):
                (request.written if isinstance(leaf, TracedArray) else request.changed).append(leaf)
        if not request.copies:
            request.copies = {id(model_of(leaf)): value for value, leaf in pairs} | copies
        arrays = [value for value, leaf in pairs if isinstance(leaf, TracedArray)]
        return Trial(sizes, arrays, result, true_strides, values)

    def _may_change(self, leaf: Any) -> bool:
        """Another package may work in place only if it can, and an extension may even if not."""
        function = self.request.function
        if isinstance(leaf, TracedArray):
            is_known = catalog.module_of(function).startswith("numpy") or self.request.writes(leaf)
            return leaf.writeable and not is_known
        is_made = type(leaf) is MadeObject and not isinstance(leaf.model_, catalog.GENERATOR_TYPES)
        return (is_made or isinstance(leaf, Located)) and not catalog.only_reads_objects(function)

    def _stand_ins(
        self,
        sizes: Sizes,
        filling: Filling,
        true_strides: bool,
        sample: dict[int, Any],
        copies: dict[int, Any],
    ) -> Iterator[Any]:
        rank = 0
        lengths = (sizes.get(extent, extent) for extent in self.request.extents)
        last_index = max(min(map(upper_bound, lengths), default=0) - 1, 0)
        for at, leaf in enumerate(self.request.leaves):
            if isinstance(leaf, TracedArray):
                array = _blank_like(leaf, sizes, true_strides)
                items = filling(array.shape, kind(leaf.dtype) in "biumM", rank)
                if leaf.dtype.kind in "iu" and not catalog.checks_indices(self.request.function):
                    items = np.minimum(items, last_index)
                if leaf.dtype.kind == "c" and leaf.ndim == 1 and filling is _regular:
                    items = items * (1 + 0.5j)  # a result may be real unless its arguments are not
                known = sample[at] if at in sample else if_known(leaf)  # as coefficients may be
                array[...] = items if known is leaf or known.shape != array.shape else known
                array.flags.writeable = self.request.may_write(leaf)
                yield array
            elif at in sample and isinstance(leaf, TracedScalar):
                yield sample[at]
            elif self.request.is_size(leaf):
                index = self.request.index(leaf)
                yield leaf.real_type(sizes.get(index, index))
            elif isinstance(leaf, TracedScalar):
                yield leaf.with_value(filling((), kind(leaf.dtype) in "biumM", rank))
            else:
                is_safe = catalog.only_reads_objects(self.request.function)
                model = sample.get(at, model_of(leaf))
                yield model if is_safe else spare(leaf, model, copies)
                continue
            rank += 1


def model_of(leaf: Any) -> Any:
    """The object that an argument stands for."""
    if type(leaf) is MadeObject:
        return leaf.model_
    return leaf.model if isinstance(leaf, Located) else leaf


def spare(leaf: Any, model: Any, copies: dict[int, Any] | None = None) -> Any:
    """What a trial may change in place of this argument, which stands for the model."""
    if isinstance(model, random.SystemRandom):
        return random.SystemRandom()  # it has no state to copy
    if type(leaf) is MadeObject and not leaf.is_outside_:
        with contextlib.suppress(UnsupportedError):
            return spare_of(model, copies)
        return model  # a trial made it, so no one else sees it change
    has_state = model is not leaf or isinstance(leaf, catalog.GENERATOR_TYPES)
    return spare_of(model, copies) if has_state else leaf


def _state(value: Any) -> dict[str, Any]:
    if type(value) is np.ndarray:
        return {"": value.tobytes()}
    if is_array_like(type(value)):
        return {"": state_of(value)}
    return attribute_states(value) or {"": state_of(value)}


def _has_changed(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """A private attribute that has appeared is taken for a cache."""
    names = before.keys() | {name for name in after if not name.startswith("_")}
    return any(before.get(name) != after.get(name) for name in names)


def _blank_like(array: TracedArray, sizes: Sizes, true_strides: bool) -> np.ndarray[Any, Any]:
    """With the array's own strides, NumPy chooses between view and copy as it will at run time."""
    shape: Any = [sizes.get(extent, extent) for extent in array.extents]
    strides: Any = array.steps
    if not true_strides or 0 in shape:
        order = kept_order([array], array.ndim)
        strides = [stride * array.itemsize for stride in dense_strides(shape, order)]
    reaches = [max(extent - 1, 0) * stride for extent, stride in zip(shape, strides, strict=True)]
    storage = np.empty(sum(map(abs, reaches)) + array.itemsize, np.uint8)
    start = -sum(reach for reach in reaches if reach < 0)
    return np.ndarray(shape, array.dtype, storage, start, strides)
