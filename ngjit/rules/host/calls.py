"""Host calls: what has no compiled form is called, on the program's own buffers, at every run."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import types
import warnings
from collections.abc import MutableMapping, MutableSequence, MutableSet
from typing import Any

import numpy as np

from ngjit.contract.signature import Compiled
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.following import note_host_call
from ngjit.frontend.calls.foreign import Member, is_changing, note_change
from ngjit.frontend.calls.libraries import is_foreign, is_hosted, unfollowable
from ngjit.frontend.calls.rereads import look_up
from ngjit.frontend.control.messages import Deferred, deferred, is_pending, spelled
from ngjit.frontend.control.sequences import TracedRange
from ngjit.frontend.outside.effects import (
    arguments_through,
    is_impure,
    is_listed,
    is_random,
    owner_of,
)
from ngjit.frontend.outside.inputs import MAX_NESTING, current_inputs
from ngjit.frontend.outside.provenance import is_record, is_user_function
from ngjit.frontend.outside.proxies import Instance, unexposed
from ngjit.frontend.outside.purity import is_pure, is_singleton
from ngjit.frontend.outside.reach import is_library_object
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace, Unreached
from ngjit.frontend.recording.registry import NAMED, NO_RULE, rule
from ngjit.frontend.values.array import TracedArray, TracedRecord
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.storage import constant_array
from ngjit.frontend.values.traced import RunTimeObject, Traced
from ngjit.frontend.values.variant import (
    Variant,
    arms_of,
    needs_one_type,
    possible_values,
    types_in,
)
from ngjit.ir.casts import parts
from ngjit.ir.index import upper_bound
from ngjit.ir.linear import product
from ngjit.rules.host import catalog
from ngjit.rules.host.assignment import give_away_arrays, refuse_stale_arrays
from ngjit.rules.host.callbacks import callback
from ngjit.rules.host.catalog import GENERATOR_TYPES
from ngjit.rules.host.delivery import emit_host_call, emit_sampling
from ngjit.rules.host.loans import before_loops, release_views, renew_loans
from ngjit.rules.host.made import MadeObject, is_labelled
from ngjit.rules.host.objects import Located, guard_layout, located, sendable, snapshot
from ngjit.rules.host.parts import Fixed, Fresh, Made, OneOf, Scalar, UnholdableError
from ngjit.rules.host.recipes import Recipe, call_with_recipes
from ngjit.rules.host.trials.forecast import USE_HOST_CALL, NoTrialError, forecast
from ngjit.rules.host.trials.probing import Request, model_of
from ngjit.rules.host.trials.surprises import Site, of_any_shape
from ngjit.rules.linalg import sparse
from ngjit.rules.random.dispatch import compiled_draw
from ngjit.trees import leaves, map_leaves

# These draw from the global generator without being its methods, so no spare could stand in.
_ALIASES = dict.fromkeys((np.random.sample, np.random.ranf), np.random.random_sample)
_MUTABLE = (MutableSequence, MutableMapping, MutableSet)
_OUTPUT_KEYWORDS = ("out", "output")
MAX_ITEMS_OF_SEVERAL_TRIALS = 100_000  # beyond this, a trial may cost as much as compiling


@rule(NO_RULE)
def call_on_host(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(function, functools.partial):
        args, kwargs = arguments_through(function, args, kwargs)
        return call_on_host(function.func, *args, **kwargs)
    if not current_graph().has_python and catalog.filters_warnings(function, kwargs):
        # An export never warns, so only what runs while it is traced needs silence.
        return warnings.catch_warnings(action="ignore") if inspect.isclass(function) else None  # noqa: TID251
    if (compiled := sparse.compiled_member(function, args, kwargs)) is not None:
        return compiled
    name = catalog.describe(function)
    if reason := catalog.refusal(function):
        raise UnsupportedError(f"{name} {reason}, so it cannot be compiled.", USE_HOST_CALL)
    if name in NAMED and (compiled := NAMED[name](*args, **kwargs)) is not NotImplemented:
        return compiled
    if is_random(function):
        function = _ALIASES.get(function, function)
        if (drawn := compiled_draw(function, args, kwargs)) is not NotImplemented:
            return drawn
    if not catalog.is_untried(function):
        note_host_call(function, catalog.module_of(function).partition(".")[0])
    request = _request(function, args, kwargs)
    if function is setattr:
        give_away_arrays(request)
    if catalog.counts_exactly(function) and not contains_traced(request.args):
        return function(*request.args, **request.kwargs)
    request.may_raise = not catalog.never_raises(function)
    site = Site(request)
    try:
        expected = _forecast_at(site, request)
    except UnholdableError as error:
        if not _only_looks_up(function, request):
            raise UnsupportedError(error.reason, error.remedy, error.where) from None
        return look_up(function, *args, **kwargs)
    _account_for_objects(request, expected)
    if _only_looks_up(function, request) and any(map(_is_python_data, leaves(expected))):
        return look_up(function, *args, **kwargs)
    if _only_looks_up(function, request) and all(map(_is_number, leaves(expected))):
        graph = current_graph()
        if graph.lessons.repeats_calls:
            return look_up(function, *args, **kwargs)
        graph.has_repeatable_calls = True
    return _emit(site, request, expected, function)


def _forecast_at(site: Site, request: Request) -> Any:
    function, sizes = request.function, current_graph().sizes
    takes_sample = not is_impure(function) and not catalog.is_elementwise(function)
    if takes_sample:
        request.sample = site.sample(request)
    traced = {at for at, leaf in enumerate(request.leaves) if isinstance(leaf, Traced)}
    is_whole = traced <= request.sample.keys()
    is_costly = request.is_unlisted or any(
        upper_bound(product(array.extents)) > MAX_ITEMS_OF_SEVERAL_TRIALS
        for array in request.arrays
    )
    request.is_sample_enough = site.can_restart and is_whole and is_costly
    try:
        return site.widened(forecast(request))
    except NoTrialError as failure:
        error = failure.error
    sizes.make_exact(*filter(sizes.is_formula, request.extents))
    if request.takes_made:  # its model may have another size than it has
        sizes.give_up()
    is_computed = not is_whole or request.takes_made
    if not (is_computed and site.can_restart) or site.has_shown(request) or not takes_sample:
        raise error

    def refuse() -> None:
        raise error

    emit_sampling(request, site, catalog.describe(function))
    site.settle(otherwise=refuse)
    raise Unreached


def _emit(site: Site, request: Request, expected: Any, function: Any) -> Any:
    name, lessons = catalog.describe(function), current_graph().lessons
    changed = [each for each in request.changed if not isinstance(each, Located)]
    request.is_repeatable = not (
        is_impure(function)
        or catalog.is_untried(function)
        or request.effects.occurred
        or any(isinstance(model_of(each), GENERATOR_TYPES) for each in request.leaves)
        or any(getattr(each, "is_outside_", True) for each in request.changed)
    )
    request.is_given_copies = bool(request.changed) or catalog.may_keep_arguments(function)
    if Recipe in types_in((request.args, request.kwargs), MAX_NESTING):
        request.function = functools.partial(call_with_recipes, request.function)
    is_guessed = not request.is_known and _meets_other_sizes(request)
    if is_guessed and lessons.distrusts_sizes:
        expected = _of_any_size(expected)

    def distrust_sizes() -> None:
        if is_guessed and not lessons.distrusts_sizes:
            lessons.distrusts_sizes = True
            raise Retrace

    if any(map(is_labelled, changed)):
        release_views()
    with before_loops() if _is_invariant(request, expected) else contextlib.nullcontext():
        result = emit_host_call(request, expected, name, site)
    if not request.is_known:
        site.settle(otherwise=distrust_sizes)
    for each in changed:
        each.change_(request.copies)
    if request.changed:
        refuse_stale_arrays(name)
    if any(map(is_labelled, changed)):
        renew_loans(name)
    return result


def _meets_other_sizes(request: Request) -> bool:
    """Trials may misjudge those, which matters unless the call can start again."""
    sizes = current_graph().sizes
    return bool(sizes) and (any(map(sizes.is_formula, request.extents)) or request.takes_made)


def _of_any_size(expected: Any) -> Any:
    if isinstance(expected, OneOf):
        return OneOf(tuple(map(_of_any_size, expected.alternatives)))
    return map_leaves(of_any_shape, expected)


def _is_invariant(request: Request, expected: Any) -> bool:
    """Does it only take a column or the items out of an array-like object that stays the same?"""
    owner, *others = request.leaves or [None]
    is_fixed = is_labelled(owner) and owner.is_settled_ and all(type(x) is str for x in others)
    is_part = isinstance(expected, Fresh) and expected.is_borrowed
    is_part |= isinstance(expected, Made) and bool(expected.shared)
    return is_fixed and is_part and not request.changed and isinstance(request.function, Member)


def _is_python_data(part: Any) -> bool:
    if isinstance(part, Fixed):
        return isinstance(part.value, str | bytes)
    is_made = isinstance(part, Made)
    return is_made and (catalog.is_python_data(part.model) or isinstance(part.model, np.generic))


def _is_number(part: Any) -> bool:
    return isinstance(part, Scalar | Fixed)


def _only_looks_up(function: Any, request: Request) -> bool:
    """Could a guard repeat the call, before the program starts and as often as it likes?"""
    has_effects = is_impure(function) or catalog.is_untried(function) or request.effects.occurred
    is_late = any(
        isinstance(leaf, (Traced, MadeObject, *GENERATOR_TYPES))
        or (isinstance(leaf, Located) and is_changing(leaf.model))
        for leaf in request.leaves
    )
    has_recipes = Recipe in types_in((request.args, request.kwargs), MAX_NESTING)
    return not (has_effects or is_late or has_recipes or request.changed)


def _account_for_objects(request: Request, expected: Any) -> None:
    """Keep the forecast true of the objects that the call takes, and their changes in order."""
    if catalog.is_untried(request.function):
        return
    inputs, lessons = current_inputs(), current_graph().lessons
    result = expected.value if isinstance(expected, Fixed) else expected
    if catalog.is_command(request.function, result):
        request.changed.append(request.args[0])
    for leaf in (each for each in request.leaves if isinstance(each, Located)):
        is_changed = any(leaf is each for each in request.changed)
        if not is_foreign(leaf.model):
            if is_changed and lessons.makes_objects_late:
                raise unfollowable(catalog.describe(request.function))
            if is_changed:  # it was made while tracing, and each call needs a new one
                lessons.makes_objects_late = True
                raise Retrace
        elif is_changed or any(place.owner is leaf.model for place, _ in inputs.writes.values()):
            note_change(leaf.model)
        if is_foreign(leaf.model):
            guard_layout(leaf)


def _real_arm(*arms: tuple[bool, Any]) -> Any:
    return next(value for is_real, value in arms if is_real)


def _request(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
    """The call with its generator as an argument, and with its arrays all traced."""
    owner = owner_of(function)
    if isinstance(owner, GENERATOR_TYPES):
        function, args = getattr(type(owner), function.__name__), (owner, *args)
    elif not catalog.is_untried(function):
        if _has_state(function):
            function, args = Member(type(function), "__call__", True), (function, *args)
        elif _has_state(owner):
            function, args = Member(type(owner), function.__name__, True), (owner, *args)
    targets = _targets(function, args, kwargs)
    if not all(isinstance(target, TracedArray) for target in targets):
        raise UnsupportedError(
            f"{catalog.describe(function)} would change a Python object, or an outside array.",
            "Give it an array that is an argument of the function, or is made in it.",
        )
    args, kwargs = map_leaves(functools.partial(_argument, function), (args, kwargs))
    request = Request(function, args, kwargs, targets)
    request.is_unlisted = catalog.is_third_party_function(function)
    current_inputs().arrays.flags_matter |= request.is_unlisted
    if any(name.startswith("overwrite") and value for name, value in kwargs.items()):
        request.written += [array for array in request.arrays if array.writeable]
    return request


def _has_state(value: Any) -> bool:
    return is_foreign(value) or is_library_object(value)


def _targets(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments that the function is known to write."""
    outputs = leaves([kwargs.get(name) for name in _OUTPUT_KEYWORDS])
    targets = [output for output in outputs if isinstance(output, np.ndarray)]
    if catalog.writes_first_array(function):
        given = (*args, *kwargs.values())
        targets += [each for each in given if not isinstance(each, GENERATOR_TYPES)][:1]
    return targets


def _argument(function: Any, leaf: Any) -> Any:
    if issubclass(type(leaf), BaseException) and is_pending(leaf):
        leaf = deferred(leaf)
    leaf = spelled(leaf)
    if isinstance(leaf, Container) and is_listed(function, ("builtins.print", "logging")):
        leaf = leaf.shown_()
    if isinstance(leaf, Deferred):
        operands = map_leaves(functools.partial(_argument, function), (leaf.args, leaf.kwargs))
        return Recipe(leaf.function, *operands)
    if type(leaf) is Variant:  # it is only shown, so the host can pick the real arm
        arms = arms_of(leaf)
        has_arrays = any(isinstance(x, np.ndarray) for x in leaves(possible_values(leaf)))
        if has_arrays or not catalog.is_untried(function):
            raise needs_one_type(arms)
        pairs = tuple((TracedScalar(arm.flag, is_python=True), arm.value) for arm in arms)
        return _argument(function, Deferred(_real_arm, pairs, {}))
    if type(leaf) is TracedRange:
        return leaf[:]  # as a real range
    if isinstance(leaf, TracedScalar):
        return leaf.constant("This argument") if _is_constant(function, leaf) else leaf
    if type(leaf) is TracedRecord:
        return _argument(function, Deferred(operator.itemgetter(()), (leaf.restrided(),), {}))
    if isinstance(leaf, Traced | MadeObject):
        return leaf
    if is_hosted(leaf):
        return leaf if is_singleton(leaf) else snapshot(leaf)
    if isinstance(leaf, np.ndarray):
        return constant_array(leaf)
    if catalog.is_untried(function) or isinstance(leaf, RunTimeObject | Container):
        return sendable(leaf, catalog.describe(function))
    if _has_state(leaf) and not isinstance(leaf, GENERATOR_TYPES):
        return located(leaf)
    if issubclass(type(leaf), Instance):
        raise unfollowable(f"{catalog.describe(function)}, given a {leaf.__class__.__name__},")
    leaf = unexposed(leaf)
    if is_user_function(leaf) or isinstance(leaf, Compiled | functools.partial):
        return callback(leaf, functools.partial(_argument, function))
    if callable(leaf) and not (inspect.isclass(leaf) or _is_pure_library_function(leaf)):
        raise UnsupportedError(
            f"{catalog.describe(function)} would call back into {catalog.describe(leaf)}, which "
            "cannot be tried out without side effects.",
            USE_HOST_CALL,
        )
    if isinstance(leaf, _MUTABLE) or is_record(type(leaf)):
        sendable(leaf, catalog.describe(function))  # which refuses one that holds traced values
        return snapshot(leaf)
    return leaf


def _is_constant(function: Any, scalar: TracedScalar) -> bool:
    """Is it known now, or worth a compilation for each of its values?"""
    numbers = parts(scalar.number)
    if all(number.known is not None for number in numbers):
        return True
    is_data = catalog.is_elementwise(function) or is_impure(function)
    is_option = scalar.real_type is bool and not is_data  # it may choose what is returned
    if not (is_option or catalog.counts_exactly(function)):
        return False
    need = NeedsConstant([number.value for number in numbers], "This argument")
    return not (need.reads_data or need.control_flow)


def _is_pure_library_function(function: Any) -> bool:
    is_built_in = catalog.module_of(function) in ("builtins", "_operator")
    if type(function) is types.FunctionType and catalog.is_third_party_function(function):
        return True  # as far as its own trials would take it to be
    is_theirs = is_built_in or catalog.is_library_function(function)
    return is_theirs and is_pure(function) and not isinstance(owner_of(function), _MUTABLE)
