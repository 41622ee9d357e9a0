"""The routines of a module, and the calls between them."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from ngjit.contract.abi import MAIN_FUNCTION
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.dialect import unwrap, wrap
from ngjit.ir.editing import replace_op
from ngjit.ir.operations import (
    body,
    definer,
    emit,
    find_function,
    function_name,
    functions,
    update_signature,
    walk,
)
from ngjit.passes.analysis.aliasing import origins


def routines(module: ir.Module) -> list[ir.Operation]:
    return [op for op in functions(module) if ROUTINE.is_on(op)]


def traced_functions(module: ir.Module) -> list[ir.Operation]:
    """Those with the user's statements: the main one, then the routines."""
    return [find_function(module, MAIN_FUNCTION), *routines(module)]


def walk_traced(module: ir.Module, *names: str) -> list[ir.Operation]:
    return [op for function in traced_functions(module) for op in walk(function, *names)]


def callee_name(call: ir.Operation) -> str:
    return str(call.attributes["callee"].value)


def outer_origins(buffer: ir.Value) -> set[ir.Value]:
    """`origins`, with what the outermost call passes in place of a routine's parameter."""
    found: set[ir.Value] = set()
    for origin in origins(buffer):
        owner = definer(origin)
        if not ROUTINE.is_on(owner):
            found.add(origin)
            continue
        calls = walk(owner.parent, "ng.call")  # a routine follows the function that it came from
        first = next(each for each in calls if callee_name(each) == function_name(owner))
        found |= outer_origins(unwrap(first.operands[origin.arg_number]))
    return found


def add_operands(call: ir.Operation, values: list[ir.Value]) -> None:
    with ir.InsertionPoint(call), call.location:
        operands, types = [*call.operands, *map(wrap, values)], [x.type for x in call.results]
        attributes = {name: call.attributes[name] for name in call.attributes}
        replace_op(call, list(emit("ng.call", operands, types, **attributes).results))


def pass_down(
    module: ir.Module,
    first: ir.Value,
    onward: Callable[[ir.Operation, ir.Value], ir.Value] = lambda routine, taken: taken,
) -> list[ir.Value]:
    """Give every routine one more parameter. The main function passes `first`, and a routine
    what `onward` makes of its own. Gives what each of `traced_functions` passes."""
    passed = [first]
    for routine in routines(module):
        passed.append(onward(routine, body(routine).add_argument(first.type, routine.location)))
        update_signature(routine)
    for function, value in zip(traced_functions(module), passed, strict=True):
        for call in walk(function, "ng.call"):
            add_operands(call, [value])
    return passed
