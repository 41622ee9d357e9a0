"""Loop fission: compute costly, independent terms apart from the recurrence that consumes them.

    for i in range(n):                       for each strip of range(n):
        total += math.exp(x[i])        =>        for i in strip: t[i] = math.exp(x[i])
                                                 for i in strip: total += t[i]

The first loop can have vectors and threads. The second keeps the user's order, and so the bits.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from ngjit.ir.control import Values, fold
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.dialect import CALLS, CHECKS, NATIVE
from ngjit.ir.editing import clone_into_place, replace_results
from ngjit.ir.index import ceil_div, greatest, index_of, index_val, least
from ngjit.ir.linear import Index, Linear
from ngjit.ir.operations import body, captured_values, children, terminator, walk
from ngjit.ir.scalar import Val
from ngjit.ir.types import BOOL, INT8, dtype_of, memory_type
from ngjit.ir.view import allocate, load, store
from ngjit.passes.analysis.accesses import references
from ngjit.passes.analysis.aliasing import is_visible, may_alias
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.duration import most_cycles
from ngjit.passes.analysis.cost.prices import FUNCTION_COST, OPERATIONS_PER_CYCLE
from ngjit.passes.dead_code import erase
from ngjit.passes.scalar.loops import (
    inner_loops,
    is_arithmetic,
    is_countable,
    may_fail,
    may_trap,
    outermost_loops,
)
from ngjit.passes.settings import Settings
from ngjit.passes.threads.parallelise import can_parallelise
from ngjit.passes.vector.choose_lanes import can_vectorise

# The terms of a strip stay in the second cache, and are enough work to share among threads.
STRIP = 1 << 15
# In a shorter loop, setting up the vectors takes what they save.
MIN_TRIPS = 32
# The work must outweigh storing and loading its results: about one call of a math function.
MIN_WORK_CYCLES = FUNCTION_COST / OPERATIONS_PER_CYCLE
# A check is a branch or two for each item, and in vectors one for all the lanes.
CHECK_CYCLES = 4
MAX_HANDED_VALUES = 4


class Parts(NamedTuple):
    work: list[ir.Operation]
    chain: list[ir.Operation]  # with the cheap operations of the work that it repeats
    handed: list[ir.Value]


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        _split_outermost(loop, ())


def _split_outermost(loop: ir.Operation, around: tuple[ir.Operation, ...]) -> None:
    parts = separable_parts(loop)
    if parts is None or not _is_worth_splitting(loop, parts):
        for inner in list(inner_loops(loop)):
            _split_outermost(inner, (*around, loop))
    elif not any(map(can_vectorise, (*around, loop))) and not _has_threads_as_it_is(loop):
        with ir.InsertionPoint(loop), loop.location:
            results = _emit(loop, parts)
        replace_results(loop, results)
        erase([loop])


def _has_threads_as_it_is(loop: ir.Operation) -> bool:
    """Such as one over the rows of a sparse matrix, whose work would get no vectors either."""
    return any(True for _ in inner_loops(loop)) and can_parallelise(loop)


def separable_parts(loop: ir.Operation) -> Parts | None:
    """The work reads only what the loop never writes, and uses no value that it carries."""
    if loop.name != "scf.for" or not is_countable(loop):
        return None
    if walk(loop, *CALLS, *NATIVE, "linalg.generic", "memref.alloc", "ng.block"):
        return None
    written = {each.base for each in references(loop) if each.is_write}
    chained, work, chain = set(list(body(loop).arguments)[1:]), [], []
    for op in children(body(loop))[:-1]:
        touches = any(may_alias(each.base, base) for each in references(op) for base in written)
        if touches or not chained.isdisjoint(captured_values(op)):
            chained.update(op.results)
            chain.append(op)
        else:
            work.append(op)
    if not (chain or len(loop.results)) or not _fails_alike(work, chain, written):
        return None
    return _with_handed_values(loop, work, chain)


def _fails_alike(
    work: list[ir.Operation], chain: list[ir.Operation], written: set[ir.Value]
) -> bool:
    """The work runs ahead. Its failure must skip nothing that shows, and it may need no check."""
    checks = [op for op in chain if may_fail(op)]
    if any(map(may_fail, work)):
        return not checks and not any(map(is_visible, written))
    return not checks or all(
        op.is_before_in_block(checks[0]) or (is_arithmetic(op) and not may_trap(op)) for op in work
    )


def _with_handed_values(
    loop: ir.Operation, work: list[ir.Operation], chain: list[ir.Operation]
) -> Parts | None:
    needed = {each for op in (*chain, terminator(body(loop))) for each in captured_values(op)}
    repeated, handed = set(chain), []
    for op in reversed(work):
        wanted = [each for each in op.results if each in needed]
        if wanted and _is_cheaper_to_repeat(op):
            repeated.add(op)
            needed.update(op.operands)
        else:
            handed += wanted
    if any(isinstance(each.type, ir.MemRefType) for each in handed):
        return None
    return Parts(work, [op for op in children(body(loop)) if op in repeated], handed)


def _is_cheaper_to_repeat(op: ir.Operation) -> bool:
    is_address = len(op.results) == 1 and isinstance(op.result.type, ir.IndexType)
    return op.name in ("arith.constant", "memref.load") or (is_address and is_arithmetic(op))


def _is_worth_splitting(loop: ir.Operation, parts: Parts) -> bool:
    saved = sum(most_cycles(op) for op in parts.work if op not in parts.chain)
    saved += CHECK_CYCLES * sum(op.name in CHECKS and op.name != "ng.index" for op in parts.work)
    is_long = prover().most_trips(loop) >= MIN_TRIPS
    return is_long and 0 < len(parts.handed) <= MAX_HANDED_VALUES and saved >= MIN_WORK_CYCLES


def _emit(loop: ir.Operation, parts: Parts) -> Values:
    start, stop, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    count, most = ceil_div(greatest(stop, start) - start, step), prover().most_trips(loop)
    counter, *arguments = body(loop).arguments
    rooms = [allocate(memory_type(dtype_of(v.type)), min(most, STRIP)) for v in parts.handed]

    def strip(number: Index, carried: Values) -> Values:
        length = least(count - number * STRIP, min(most, STRIP))

        def at(place: Index) -> dict[ir.Value, ir.Value]:
            return {counter: index_val(start + (number * STRIP + place) * step).value}

        with counted_loop(length) as place:
            clone_into_place(parts.work, mapping := at(place))
            for value, room in zip(parts.handed, rooms, strict=True):
                item = Val(mapping[value])
                store((item.cast("extui", INT8) if item.dtype == BOOL else item).value, room, place)

        def link(place: Linear, carried: Values) -> Values:
            mapping = at(place) | dict(zip(arguments, carried, strict=True))
            for value, room in zip(parts.handed, rooms, strict=True):
                item = Val(load(room, place))
                mapping[value] = (item.differs(0) if dtype_of(value.type) == BOOL else item).value
            clone_into_place(parts.chain, mapping)
            return [mapping.get(each, each) for each in terminator(body(loop)).operands]

        return fold(length, carried, link)

    initial = list(loop.operands)[3:]
    return strip(0, initial) if most <= STRIP else fold(count // STRIP + 1, initial, strip)
