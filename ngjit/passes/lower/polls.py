"""Let Ctrl-C into loops that may run for long.

    scf.while { body }   =>   scf.while { budget -= cost of body
                                          if budget < 0 { budget = full; ng.poll }
                                          body }

An innermost `for` is cut into strips, and polls between them, so that it can still be vectorised.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import CYCLES, INDIVISIBLE, ROUTINE
from ngjit.ir.control import LOOPS, Values, fold, rarely, when
from ngjit.ir.editing import move_into_place, redirect, set_operands, uses_of_results
from ngjit.ir.index import index_of, index_val
from ngjit.ir.linear import Linear, atom, terms_of
from ngjit.ir.operations import ancestors, blocks, body, children, emit, terminator, users, walk
from ngjit.ir.scalar import Val, constant, constant_of, maximum, minimum
from ngjit.ir.types import INT64, UINT64, integer_type
from ngjit.ir.view import load, on_stack, store
from ngjit.passes.analysis.cost.prices import scalar_cost
from ngjit.passes.analysis.cost.trips import evident_trips, trip_count
from ngjit.passes.calls.graph import pass_down, routines, traced_functions
from ngjit.passes.lower.tasks import drivers
from ngjit.passes.settings import Settings

# A loop that surely ends within this many cycles, a few hundredths of a second, needs no poll.
MAX_UNPOLLED_CYCLES = 1 << 26
# Often enough even if every operation misses the cache, and too rare to measure.
CYCLES_BETWEEN_POLLS = 1 << 20
# An inner loop of varying length that may take longer pays for the iterations that it makes.
# Charging its worst case would poll at every row of a sparse matrix.
MAX_PREPAID_CYCLES = 1 << 16
# An inner loop that spends no more on each item of an array ends as soon as a kernel would.
MAX_STREAM_CYCLES = 32


def run(module: ir.Module, settings: Settings) -> None:
    """The routines and the main function have one budget between them."""
    main, *tasks = drivers(module)
    shared: list[ir.Value | None] = [None]
    if routines(module):
        shared = [*pass_down(module, _new_budget(main))]
    for function, budget in zip(traced_functions(module), shared, strict=True):
        _add_polls(function, budget)
    for task in tasks:
        _add_polls(task, None)


def _new_budget(function: ir.Operation) -> ir.Value:
    with ir.InsertionPoint.at_block_begin(body(function)):
        budget = on_stack(integer_type(64), 1)
        store(constant(CYCLES_BETWEEN_POLLS, INT64).value, budget, 0)
    return budget


def _keep_in_step(function: ir.Operation, own: ir.Value, shared: ir.Value) -> None:
    """Loops spend a copy, which can stay in a register."""
    starts = users(own) if ROUTINE.is_on(function) else []
    for op in (*walk(function, "ng.call"), terminator(body(function))):
        with ir.InsertionPoint(op):
            store(load(own, 0), shared, 0)
    for op in (*starts, *walk(function, "ng.call")):
        with ir.InsertionPoint.after(op):
            store(load(shared, 0), own, 0)


def _add_polls(function: ir.Operation, shared: ir.Value | None) -> None:
    long_loops: list[tuple[ir.Operation, int, bool]] = []
    unpolled = _unpolled_cycles(function, long_loops)
    if long_loops:
        budget = _new_budget(function)
        if shared is not None:
            _keep_in_step(function, budget, shared)
        for op, cycles, is_innermost in long_loops:
            if op.name not in LOOPS:
                with ir.InsertionPoint(op):
                    _spend(budget, constant(cycles, INT64))
                continue
            is_cheap = cycles < CYCLES_BETWEEN_POLLS // 2
            is_short = evident_trips(op) * cycles <= MAX_UNPOLLED_CYCLES or (
                is_innermost and cycles <= MAX_STREAM_CYCLES and _reads_part_of_array(op)
            )
            if is_short and trip_count(op) is not None:
                with ir.InsertionPoint(op):
                    _spend(budget, index_val(trip_count(op) or 0) * cycles)
            elif is_innermost and is_cheap and op.name == "scf.for":
                _poll_between_strips(op, cycles, budget)
            else:  # after a `while`'s test, which LLVM can then merge with the iteration before
                with ir.InsertionPoint.at_block_begin(blocks(op)[-1]):
                    _spend(budget, constant(cycles, INT64))
    if shared is not None and ROUTINE.is_on(function):
        with ir.InsertionPoint.at_block_begin(body(function)):
            _spend(shared, constant(min(unpolled, MAX_UNPOLLED_CYCLES), INT64))


def _unpolled_cycles(op: ir.Operation, long_loops: list[tuple[ir.Operation, int, bool]]) -> int:
    """The time of `op` that no poll inside it accounts for. Collects the loops that need one.

    To be safe, each simple operation counts as a whole cycle.
    """
    if INDIVISIBLE.is_on(op):
        return MAX_UNPOLLED_CYCLES
    if CYCLES.get(op, 0) > MAX_PREPAID_CYCLES and _is_in_a_branch_of_a_loop(op):
        long_loops.append((op, min(CYCLES.get(op), MAX_UNPOLLED_CYCLES), False))
        return 1
    inner = [each for block in blocks(op) for each in children(block)]
    known = len(long_loops)
    cycles = max(sum(_unpolled_cycles(each, long_loops) for each in inner), len(inner) and 1)
    if op.name not in LOOPS:
        return scalar_cost(op) + cycles
    varies = not isinstance(trip_count(op), int) and any(
        e.name in LOOPS for e in ancestors(op.parent)
    )
    if evident_trips(op) * cycles <= (MAX_PREPAID_CYCLES if varies else MAX_UNPOLLED_CYCLES):
        return evident_trips(op) * cycles
    is_innermost = known == len(long_loops) and not any(each.name in LOOPS for each in inner)
    long_loops.append((op, min(cycles, MAX_UNPOLLED_CYCLES), is_innermost))
    return 1


def _is_in_a_branch_of_a_loop(op: ir.Operation) -> bool:
    """A long kernel there pays for itself, so that the iterations which skip it need not."""
    return op.parent.name == "scf.if" and any(each.name in LOOPS for each in ancestors(op))


def _reads_part_of_array(loop: ir.Operation) -> bool:
    """As for a row of a sparse matrix, which is over before strips would be set up."""
    if loop.name != "scf.for" or not any(each.name in LOOPS for each in ancestors(loop.parent)):
        return False
    loads = (each for each in children(body(loop)) if each.name == "memref.load")
    return any(body(loop).arguments[0] in terms_of(index_of(each.operands[1])) for each in loads)


def _spend(budget: ir.Value, cycles: Val) -> None:
    left = Val(load(budget, 0)) - cycles
    store(left.value, budget, 0)
    with when(rarely(left < 0)):
        store(constant(CYCLES_BETWEEN_POLLS, INT64).value, budget, 0)
        emit("ng.poll")


def _poll_between_strips(op: ir.Operation, cycles: int, budget: ir.Value) -> None:
    width = 1 << (CYCLES_BETWEEN_POLLS // cycles).bit_length()
    if constant_of(op.operands[2]) != 1:
        with ir.InsertionPoint.at_block_begin(body(op)):
            _spend(budget, constant(cycles, INT64))
        return
    with ir.InsertionPoint(op):
        start, stop = Val(op.operands[0]), Val(op.operands[1])
        length = (maximum(stop, start) - start).bitcast(UINT64)  # it may not fit an int64
        uses = uses_of_results(op)

        def strip(number: Linear, carried: Values) -> Values:
            done = index_val(number).bitcast(UINT64) * width
            size, first = minimum(length - done, width).bitcast(INT64), start + done.bitcast(INT64)
            _spend(budget, size * cycles)
            set_operands(op, [first.value, (first + size).value, op.operands[2], *carried])
            move_into_place([op])
            return list(op.results)

        results = fold(atom((length / width + 1).value), list(op.operands)[3:], strip)
    redirect(uses, results)
