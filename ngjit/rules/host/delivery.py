"""Emitting a host call, and making it at every run."""

from __future__ import annotations

import itertools
import operator
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ngjit.contract.direct import (
    Boxed,
    Direct,
    Gathered,
    Given,
    Held,
    InWord,
    Returned,
    Viewed,
    can_box,
)
from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.calls.dispatch import source_of
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Arm, on_each_arm, variant_of
from ngjit.ir.casts import parts, to_word
from ngjit.ir.scalar import Val
from ngjit.rules.host.catalog import GENERATOR_TYPES
from ngjit.rules.host.made import MadeObject, address_of
from ngjit.rules.host.objects import Located, generator_address
from ngjit.rules.host.parts import Made, OneOf, Passed
from ngjit.rules.host.receivers import Receiver, Store, receiver_for
from ngjit.rules.host.trials.forecast import USE_HOST_CALL
from ngjit.rules.host.trials.probing import Request
from ngjit.rules.host.trials.surprises import Site
from ngjit.rules.host.words import Reader, Words, constant_reader, write_word
from ngjit.trees import leaves, leaves_like, map_leaves, with_leaves


def _address(leaf: Any) -> Any:
    """The word of an argument that each call finds anew; None for any other."""
    if type(leaf) is MadeObject:
        return leaf.address_()
    if isinstance(leaf, GENERATOR_TYPES):
        return generator_address(leaf)
    return address_of(leaf.source) if isinstance(leaf, Located) else None


def _is_constant(value: Any) -> bool:
    """And can one object serve every call, since the callee cannot change it?"""
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return not _varies(value) and map_leaves(lambda _: None, value) is None


def _varies(leaf: Any) -> bool:
    return type(leaf) is MadeObject or isinstance(leaf, (Traced, Located, *GENERATOR_TYPES))


def _given(value: Any, request: Request, words: Words) -> Given:
    if _is_constant(value):
        return Held(value)
    if type(value) in (tuple, list):
        return Gathered(type(value), tuple(_given(each, request, words) for each in value))
    if type(value) is dict:
        pairs = ((Held(key), _given(each, request, words)) for key, each in value.items())
        return Gathered(dict, tuple(Gathered(tuple, pair) for pair in pairs))
    if isinstance(value, TracedArray):
        access = request.may_write(value), request.is_given_copies
        return Viewed(words.layout(value), value.dtype, value.ndim, *access)
    if isinstance(value, TracedScalar):
        first, *_ = [words.add(to_word(part)) for part in parts(value.number)]
        return Boxed(first, value.real_type, value.dtype)
    return InWord(words.add(_address(value)))


def _can_give(value: Any) -> bool:
    if type(value) in (tuple, list, dict):
        return all(map(_can_give, value.values() if type(value) is dict else value))
    if isinstance(value, TracedScalar):
        return can_box(value.dtype)
    return _is_constant(value) or _varies(value)


def _direct_arguments(
    request: Request, makes_object: bool, words: Words
) -> tuple[Given, ...] | None:
    """The positional ones and then the named. None if the runtime cannot make them itself."""
    values = (*request.args, *request.kwargs.values())
    if request.arrays and (request.is_given_copies or makes_object):
        are_plain = sum(isinstance(each, TracedArray) for each in values) == len(request.arrays)
        if makes_object or not are_plain or any(map(request.may_write, request.arrays)):
            return None
    if not all(map(_can_give, values)):
        return None
    return tuple(_given(each, request, words) for each in values)


def _reader(leaf: Any, request: Request, words: Words) -> Reader:
    if isinstance(leaf, TracedArray):
        return words.array(leaf, request.may_write(leaf))
    if isinstance(leaf, TracedScalar):
        return words.scalar(leaf)
    address = _address(leaf)
    return constant_reader(leaf) if address is None else words.object_at(address)


def _summary(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return f"a {type(value).__name__}"


def emit_sampling(request: Request, site: Site, description: str) -> None:
    """End the program here, with the call's arguments noted for trials."""
    words = Words()
    readers = {
        at: _reader(leaf, request, words)
        for at, leaf in enumerate(request.leaves)
        if isinstance(leaf, Traced | MadeObject)
    }

    def show(at: int) -> None:
        site.show({place: read(at) for place, read in readers.items()})

    words.emit(HostCall(f"{description} (noting its arguments)", show, is_repeatable=True))


def _originals(request: Request, trees: Sequence[Any], words: Words) -> dict[int, Reader]:
    """An object that keeps an outside array gets that very array, as it does in Python."""
    kept = {at for part in leaves(trees) if isinstance(part, Made) for at in part.shared}
    arrays = ((at, request.leaves[at]) for at in sorted(kept))
    sources = {at: source_of(each) for at, each in arrays if isinstance(each, TracedArray)}
    return {at: words.object_at(address_of(source)) for at, source in sources.items() if source}


def emit_host_call(
    request: Request, forecast: Any, description: str, site: Site | None = None
) -> Any:
    """Call the function at every run, and give `forecast` with traced values for its parts."""
    for array in request.written:
        array.prepare_write("output array")
    trees = forecast.alternatives if isinstance(forecast, OneOf) else (forecast,)
    groups = [[receiver_for(part, request, description, t) for part in leaves(t)] for t in trees]
    receivers = [receiver for group in groups for receiver in group]
    written = [array.buffer for array in request.arrays if request.may_write(array)]
    words = Words(written + [buffer for receiver in receivers for buffer in receiver.written])
    readers = [_reader(leaf, request, words) for leaf in request.leaves]
    originals = _originals(request, trees, words)
    readers = [originals.get(at, read) for at, read in enumerate(readers)]
    makes_object = any(isinstance(x, Made) for x in leaves(trees))
    arguments = _direct_arguments(request, makes_object, words)
    for receiver in receivers:
        receiver.add_operands(words)
    stores = [[receiver.add_results(words) for receiver in group] for group in groups]
    tag = words.add_result() if trees[1:] else None
    outlines = [map_leaves(lambda _: None, tree) for tree in trees]
    taker = _taker(request, list(zip(outlines, stores, strict=True)), tag, description, site)
    runner: Callable[[int], None] | Direct
    if arguments is None:
        runner = _runner(readers, _caller(request, originals.keys(), makes_object), taker)
    else:
        runner = Direct(
            _function_of(request),
            arguments,
            tuple(request.kwargs),
            *_taken(request, trees, receivers),
            _direct_taker(request, readers, taker),
            _on_error,
        )
    results = words.emit(HostCall(description, runner, request.may_raise, request.is_repeatable))

    def value(at: int) -> Any:
        return with_leaves(trees[at], [receiver.value(results) for receiver in groups[at]])

    if tag is None:
        return value(0)
    arms = [Arm(Val(results[tag]).equals(at), at) for at in range(len(trees))]
    return on_each_arm(value, variant_of(arms))


def _taken(
    request: Request, trees: Sequence[Any], receivers: list[Receiver]
) -> tuple[tuple[Any, ...] | None, type | None]:
    """The parts of a result that is one part or a flat tuple of them, and that tuple's type."""

    def taken(part: Any, receiver: Receiver) -> Any:
        if not isinstance(part, Passed):
            return receiver.taken()
        position = request.position_of(request.arrays[part.argument])
        return None if position is None else Returned(position)

    tree, parts = trees[0], tuple(map(taken, leaves(trees), receivers))
    is_tuple = isinstance(tree, tuple)
    items = list(tree) if is_tuple else [tree]
    is_flat = not trees[1:] and is_same_list(items, leaves(tree))
    return parts if is_flat and None not in parts else None, type(tree) if is_tuple else None


def _direct_taker(
    request: Request, readers: list[Reader], take: Callable[[int, Any, list[Any]], None]
) -> Callable[..., None]:
    """Its arrays must be those that the function had, or else the originals of those copies."""
    outline = map_leaves(lambda _: None, (*request.args, *request.kwargs.values()))
    copied = _array_positions(request) if request.is_given_copies else []

    def take_directly(at: int, result: Any, *arguments: Any) -> None:
        values = leaves_like(outline, arguments) or []
        if copied:
            arrays = {id(values[place]): readers[place](at) for place in copied}
            values = [arrays.get(id(each), each) for each in values]
            result = _with_originals(result, arrays)
        take(at, result, values)

    return take_directly


def _with_originals(result: Any, arrays: dict[int, Any]) -> Any:
    """`arrays` has the original for the identity of each copy."""
    is_passed = any(id(part) in arrays for part in leaves(result))
    return map_leaves(lambda part: arrays.get(id(part), part), result) if is_passed else result


def _function_of(request: Request) -> Any:
    outer_modes = current_inputs().callers_error_modes
    modes = dict(np.geterr().items() - outer_modes.items())  # the function's own `errstate`
    return np.errstate(**modes)(request.function) if modes else request.function


def _assembler(tree: Any, positions: Iterator[int]) -> Callable[[list[Any]], Any]:
    """From the values of all leaves to this tree: `with_leaves`, with the walk done beforehand."""
    if type(tree) is dict:
        named = [(name, _assembler(each, positions)) for name, each in tree.items()]
        return lambda values: {name: assemble(values) for name, assemble in named}
    if type(tree) in (tuple, list) and any(type(each) in (tuple, list, dict) for each in tree):
        type_, children = type(tree), [_assembler(each, positions) for each in tree]
        return lambda values: type_([assemble(values) for assemble in children])
    places = [next(positions) for _ in leaves(tree)]
    span, type_ = slice(min(places, default=0), max(places, default=-1) + 1), type(tree)
    if tree is None:
        return operator.itemgetter(places[0])
    if type_ in (tuple, list) and tree.count(None) == len(tree):
        return lambda values: type_(values[span])
    return lambda values: with_leaves(tree, values[span])


def _array_positions(request: Request) -> list[int]:
    return [at for at, leaf in enumerate(request.leaves) if isinstance(leaf, TracedArray)]


def _caller(
    request: Request, originals: Collection[int], makes_object: bool
) -> Callable[[list[Any]], Any]:
    """From the values of all leaves to the result."""
    function = _function_of(request)
    layout = map_leaves(lambda _: None, (request.args, request.kwargs))
    is_flat = not request.kwargs and layout[0] == (None,) * len(request.leaves)
    assemble = _assembler(layout, itertools.count())
    copied = [at for at in _array_positions(request) if at not in originals]

    def call(values: list[Any]) -> Any:
        args, kwargs = (values, {}) if is_flat else assemble(values)
        return function(*args, **kwargs)

    def call_on_copies(values: list[Any]) -> Any:
        given = values[:]
        for at in copied:
            given[at] = np.array(values[at], order="K")
            given[at].flags.writeable = makes_object or values[at].flags.writeable
        result = call(given)
        for at in copied:
            if values[at].flags.writeable:
                values[at][...] = given[at]
        return _with_originals(result, {id(given[at]): values[at] for at in copied})

    return call_on_copies if copied and (request.is_given_copies or makes_object) else call


def _taker(
    request: Request,
    alternatives: list[tuple[Any, list[Store]]],
    tag: int | None,
    description: str,
    site: Site | None,
) -> Callable[[int, Any, list[Any]], None]:
    """Stores a result as the first alternative that it fits."""
    positions, where = _array_positions(request), user_line()

    def take(at: int, result: Any, values: list[Any]) -> None:
        arrays = [values[position] for position in positions]
        for number, (outline, stores) in enumerate(alternatives):
            parts = [result] if outline is None else leaves_like(outline, result)
            pairs = zip(stores, parts or (), strict=False)
            if parts is not None and all(store(at, part, arrays) for store, part in pairs):
                return None if tag is None else write_word(at, tag, number)
        if site:
            site.meet(result, values)
        raise UnsupportedError(
            f"{description} returned {', '.join(map(_summary, leaves(result)))}, unlike what it "
            "returned on stand-in data: the type of its result depends on the data.",
            USE_HOST_CALL,
            where,
        )

    return take


def _runner(
    readers: list[Reader],
    caller: Callable[[list[Any]], Any],
    take: Callable[[int, Any, list[Any]], None],
) -> Callable[[int], None]:
    def call(at: int) -> None:
        values = [read(at) for read in readers]
        take(at, caller(values), values)

    def run(at: int) -> None:
        handled = sys.exception()
        try:
            call(at)
        except BaseException as error:
            _forget_locals(error, handled)
            raise

    return run


def _on_error(error: BaseException) -> int:
    _forget_locals(error, sys.exception())
    return 0


def _forget_locals(error: BaseException | None, earlier: BaseException | None) -> None:
    """A traceback's frames hold views of buffers that die with the call; a debugger would crash."""
    while error is not None and error is not earlier:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
