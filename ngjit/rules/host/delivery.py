"""Emitting a host call, and making it at every run."""

from __future__ import annotations

import itertools
import operator
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import Arm, on_each_arm, variant_of
from ngjit.ir.scalar import Val
from ngjit.rules.host.catalog import GENERATOR_TYPES
from ngjit.rules.host.forecast import USE_HOST_CALL
from ngjit.rules.host.made import MadeObject
from ngjit.rules.host.objects import Located, address_of, generator_address
from ngjit.rules.host.parts import OneOf, Part
from ngjit.rules.host.probing import Request
from ngjit.rules.host.receivers import Store, receiver_for
from ngjit.rules.host.words import Reader, Words, constant_reader, write_word
from ngjit.trees import leaves, map_leaves, with_leaves


def _reader(leaf: Any, request: Request, words: Words) -> Reader:
    if isinstance(leaf, TracedArray):
        return words.array(leaf, request.writes(leaf))
    if isinstance(leaf, TracedScalar):
        return words.scalar(leaf)
    if type(leaf) is MadeObject:
        return words.object_at(leaf.address_())
    if isinstance(leaf, GENERATOR_TYPES):
        return words.object_at(generator_address(leaf))
    if isinstance(leaf, Located):
        return words.object_at(address_of(leaf.source))
    return constant_reader(leaf)


def _summary(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return f"a {type(value).__name__}"


def emit_host_call(request: Request, forecast: Any, description: str) -> Any:
    """Call the function at every run, and give `forecast` with traced values for its parts."""
    trees = forecast.alternatives if isinstance(forecast, OneOf) else (forecast,)
    groups = [[receiver_for(part, request, description) for part in leaves(t)] for t in trees]
    receivers = [receiver for group in groups for receiver in group]
    for array in request.written:
        array.prepare_write("output array")
    written = [array.buffer for array in request.written]
    words = Words(written + [buffer for receiver in receivers for buffer in receiver.written])
    readers = [_reader(leaf, request, words) for leaf in request.leaves]
    for receiver in receivers:
        receiver.add_operands(words)
    stores = [[receiver.add_results(words) for receiver in group] for group in groups]
    tag = words.add_result() if trees[1:] else None
    runner = _runner(request, readers, stores, tag, description, isinstance(trees[0], Part))
    results = words.emit(HostCall(description, runner, request.may_raise))

    def value(at: int) -> Any:
        return with_leaves(trees[at], [receiver.value(results) for receiver in groups[at]])

    if tag is None:
        return value(0)
    arms = [Arm(Val(results[tag]).equals(at), at) for at in range(len(trees))]
    return on_each_arm(value, variant_of(arms))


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


def _runner(
    request: Request,
    readers: list[Reader],
    alternatives: list[list[Store]],
    tag: int | None,
    description: str,
    is_single: bool,
) -> Callable[[int], None]:
    function, where = request.function, user_line()
    outer_modes = current_inputs().callers_error_modes
    if modes := dict(np.geterr().items() - outer_modes.items()):  # the function's own `errstate`
        function = np.errstate(**modes)(function)
    layout = map_leaves(lambda _: None, (request.args, request.kwargs))
    is_flat = not request.kwargs and layout[0] == (None,) * len(readers)
    assemble = _assembler(layout, itertools.count())
    array_positions = [
        at for at, leaf in enumerate(request.leaves) if isinstance(leaf, TracedArray)
    ]

    def mismatch(found: str) -> UnsupportedError:
        return UnsupportedError(
            f"{description} returned {found}, unlike what it returned on stand-in data: the type "
            "of its result depends on the data.",
            USE_HOST_CALL,
            where,
        )

    def call(at: int) -> None:
        values = [read(at) for read in readers]
        args, kwargs = (values, {}) if is_flat else assemble(values)
        result = function(*args, **kwargs)
        parts = [result] if is_single else leaves(result)
        arrays = [values[position] for position in array_positions]
        for number, stores in enumerate(alternatives):
            pairs = zip(stores, parts, strict=False)
            if len(parts) == len(stores) and all(store(at, part, arrays) for store, part in pairs):
                return None if tag is None else write_word(at, tag, number)
        raise mismatch(", ".join(map(_summary, parts)))

    def run(at: int) -> None:
        handled = sys.exception()
        try:
            call(at)
        except BaseException as error:
            _forget_locals(error, handled)
            raise

    return run


def _forget_locals(error: BaseException | None, earlier: BaseException | None) -> None:
    """A traceback's frames hold views of buffers that die with the call; a debugger would crash."""
    while error is not None and error is not earlier:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
