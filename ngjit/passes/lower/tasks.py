"""Make each parallel loop a function over a range of its iterations, for the pool to call.

scf.for %i = 0 to 40 {ng.parallel}        ng.parallel(40, %a) {task = @task_0}
  body(%a, %i)                       =>   func.func @task_0(%a, %begin, %end)
                                            scf.for %i = %begin to %end { body(%a, %i) }
"""

from __future__ import annotations

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import CYCLES, INDIVISIBLE, PARALLEL, TASK, TRIPS
from ngjit.ir.control import loop
from ngjit.ir.dialect import wrap
from ngjit.ir.editing import (
    clone_into_place,
    erase_op,
    move_into_place,
    replace_uses,
    replace_value,
    set_operands,
)
from ngjit.ir.index import index_of, index_val
from ngjit.ir.linear import atom, is_size, product
from ngjit.ir.operations import (
    ancestors,
    attribute,
    body,
    captured_values,
    children,
    definer,
    emit,
    find_function,
    function,
    functions,
    producer,
    symbol,
)
from ngjit.ir.types import integer_type, is_half_type
from ngjit.passes.analysis.cost.duration import most_cycles
from ngjit.passes.analysis.cost.trips import evident_trips, trip_count
from ngjit.passes.calls.graph import walk_traced
from ngjit.passes.dead_code import is_pure
from ngjit.passes.settings import Settings
from ngjit.passes.threads.decision import is_in_parallel_loop

_RECOMPUTED = ("arith.constant", "memref.cast", "ng.retype")


def run(module: ir.Module, settings: Settings) -> None:
    loops = [
        op
        for op in walk_traced(module, "scf.for")
        if PARALLEL.is_on(op) and not is_in_parallel_loop(op.parent)
    ]
    names: dict[str, str] = {}  # of the tasks, by their text, since equal layers make equal ones
    for op in loops:
        with op.location:
            launch, task = _outline(op, module)
        text, name = task.get_asm(use_local_scope=True, assume_verified=True), f"task_{len(names)}"
        if names.setdefault(text, name) == name:
            task.attributes["sym_name"] = attribute(name)
        else:
            erase_op(task)
        launch.attributes["task"] = symbol(names[text])


def _outline(op: ir.Operation, module: ir.Module) -> tuple[ir.Operation, ir.Operation]:
    cycles, word = int(most_cycles(op, evident_trips)), integer_type(64)
    new = _counting_from_zero(op)
    TRIPS.set(new, evident_trips(new))  # its bounds are about to become parameters
    with ir.InsertionPoint.at_block_begin(body(new)):
        _recompute_inside(new)
    _capture_halves_as_bits(new)

    total, zero, one = new.operands[1], new.operands[0], new.operands[2]
    set_operands(new, [zero], first=1)
    captures = [each for each in captured_values(new) if each not in (zero, one)]
    with ir.InsertionPoint(new):
        launch = emit("ng.parallel", [total, *map(wrap, captures)])
    CYCLES.set(launch, cycles)
    task = function(module, "task", [*(each.type for each in captures), word, word])
    TASK.set(task)
    for each in (launch, task) if any(map(INDIVISIBLE.is_on, ancestors(launch))) else ():
        INDIVISIBLE.set(each)
    *parameters, begin, end = body(task).arguments
    with ir.InsertionPoint(body(task)):
        set_operands(new, [begin, end, index_val(1).value])
        move_into_place([new])
        emit("func.return")
    replace_uses(new, dict(zip(captures, parameters, strict=True)))
    return launch, task


def _counting_from_zero(op: ir.Operation) -> ir.Operation:
    """One loop in place of `op` and of the parallel loops that are all it does."""
    nest = [op]
    while True:
        *before, last, _ = [op, *children(body(nest[-1]))]
        is_perfect = all(is_pure(each) and each.name != "memref.alloc" for each in before[1:])
        count = None if last is op else trip_count(last)
        is_fixed = count is not None and is_size(count)
        if not (is_perfect and is_fixed and PARALLEL.is_on(last)):
            break
        nest.append(last)
    counts = [trip_count(each) or 0 for each in nest]
    bounds = [(index_of(each.operands[0]), index_of(each.operands[2])) for each in nest]
    with ir.InsertionPoint(op), loop(product(counts)) as number:
        for depth, (each, (start, step)) in enumerate(zip(nest, bounds, strict=True)):
            iteration = index_val(number) / index_val(product(counts[depth + 1 :]))
            iteration = iteration % index_val(counts[depth]) if depth else iteration
            counter = index_val(start + atom(iteration.value) * step)
            replace_value(body(each).arguments[0], counter.value)
            move_into_place(inner for inner in children(body(each))[:-1] if inner not in nest)
    erase_op(op)
    return definer(next(iter(number.terms)))


def _capture_halves_as_bits(op: ir.Operation) -> None:
    """A task's words have no 16-bit floats, which a hoisted conversion can leave outside it."""
    for value in captured_values(op):
        if is_half_type(value.type):
            with ir.InsertionPoint(op):
                bits = emit("arith.bitcast", [value], [integer_type(16)]).result
            with ir.InsertionPoint.at_block_begin(body(op)):
                replace_uses(op, {value: emit("arith.bitcast", [bits], [value.type]).result})


def _recompute_inside(op: ir.Operation) -> None:
    """Constants stay constants in the task, and no two of its parameters are one buffer."""
    mapping: dict[ir.Value, ir.Value] = {}

    def copy(value: ir.Value) -> None:
        source = producer(value)
        is_vector = isinstance(value.type, ir.VectorType)  # hoisted here, and wider than a word
        if (
            source is not None
            and (source.name in _RECOMPUTED or is_vector)
            and value not in mapping
        ):
            for operand in source.operands:
                copy(operand)
            clone_into_place([source], mapping)

    bounds = list(op.operands)
    for value in captured_values(op):
        if value not in bounds:
            copy(value)
    replace_uses(op, mapping)


def drivers(module: ir.Module) -> list[ir.Operation]:
    """The functions that the runtime enters: the main one, then the tasks."""
    tasks = [op for op in functions(module) if TASK.is_on(op)]
    return [find_function(module, MAIN_FUNCTION), *tasks]
