"""Tracing a function as C will call it."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import os
from collections.abc import Callable
from types import MethodType
from typing import Any

from mlir import ir

from ngjit.contract.abi import FAILURE_WORDS, MAIN_FUNCTION
from ngjit.contract.signature import Argument, Failure, NewScalar
from ngjit.errors import CompilerError, UnsupportedError
from ngjit.export.arguments import Arguments, OtherValueError, PointerArrays
from ngjit.export.extents import with_named_sizes
from ngjit.export.header import prototype
from ngjit.export.interface import Export, Interface
from ngjit.export.names import Scope
from ngjit.export.results import NoRoomError, Results
from ngjit.frontend.calls.dispatch import call_decorated
from ngjit.frontend.control.exceptions import USERS_EXCEPTIONS, without_pending_values
from ngjit.frontend.outside.inputs import Inputs
from ngjit.frontend.outside.places import changes
from ngjit.frontend.recording.graph import Graph, check, current_graph
from ngjit.frontend.recording.history import History, Lessons
from ngjit.frontend.recording.raising import last_users_line
from ngjit.frontend.tracer import TracedProgram
from ngjit.frontend.values.array import Buffer
from ngjit.ir.dialect import CHECKS
from ngjit.ir.operations import body, find_function, integer_attribute, source_lines, users, walk
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL
from ngjit.rules import trace_call
from ngjit.runtime.guards.reasons import source_name

_RECEIVERS = ("self", "cls")


def trace_for_export(
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    dynamic: bool,
) -> Export:
    """Call this inside an `ir_session`."""
    names = _parameter_names(function)
    if args and names[:1] and names[0] in _RECEIVERS:  # a method's object is captured, not passed
        function, args, names = MethodType(function, args[0]), args[1:], names[1:]
    named = [
        (names[at] if at < len(names) else f"argument {at}", value) for at, value in enumerate(args)
    ]
    rest = _parameter_names(function, is_positional=False) + list(kwargs)
    keywords = sorted(kwargs, key=rest.index)
    named += [(keyword, kwargs[keyword]) for keyword in keywords]
    interfaces = []

    def attempt() -> None:
        interfaces.append(_trace(name, function, named, keywords))

    def export(lessons: Lessons) -> Export:
        traced = trace_call(attempt, (), {}, History(dynamic=dynamic), lessons)
        _require_complete(traced, interfaces[-1])
        interfaces[-1].failures = _failures(traced.module, traced.signature.failures)
        return Export(traced.module, interfaces[-1])

    compiled = export(lessons := Lessons())
    if not lessons.containers:
        return compiled
    # Unrolled, the results may have a fixed size, and such a header is the simpler one.
    try:
        unrolled = export(Lessons(avoids_containers=True))
    except UnsupportedError:
        return compiled
    return unrolled if prototype(unrolled.interface) != prototype(compiled.interface) else compiled


def _parameter_names(function: Callable[..., Any], is_positional: bool = True) -> list[str]:
    with contextlib.suppress(ValueError):  # a built-in function may have no signature
        parameters = inspect.signature(function).parameters.values()
        last = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return [each.name for each in parameters if each.kind <= last or not is_positional]
    return []


def _trace(
    name: str, function: Callable[..., Any], named: list[tuple[str, Any]], keywords: list[str]
) -> Interface:
    graph = current_graph()
    graph.has_python = False
    graph.part(Inputs).arrays = PointerArrays(graph)
    written: set[Buffer] = set()
    graph.write_watchers.append(written.add)
    lifted = [
        graph.part(Inputs).lift(value, Argument(at, key)) for at, (key, value) in enumerate(named)
    ]
    count = len(named) - len(keywords)
    returned = _call(function, lifted[:count], dict(zip(keywords, lifted[count:], strict=True)))
    _refuse_python(graph)
    results = Results(graph)
    results.deliver(returned)
    arguments, local_names, global_names = Arguments(graph, written), Scope(), Scope(is_global=True)
    parameters = [
        dataclasses.replace(each, name=local_names.add(each.name))
        for each in (*arguments.parameters(), *results.parameters)
    ]
    parameters = with_named_sizes(parameters)
    name = global_names.add(name)
    embedded = list(arguments.embedded(name, global_names))
    return Interface(name, parameters, embedded, arguments.fixed)


def _call(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """An exception that ends every path is a status like any other."""
    try:
        return call_decorated(function, *args, **kwargs)
    except (UnsupportedError, CompilerError, RecursionError):
        raise
    except USERS_EXCEPTIONS as error:
        certain = without_pending_values(error)
        check(constant(False, BOOL), lambda: certain)
        return None


def _refuse_python(graph: Graph) -> None:
    for op in walk(graph.module.operation, "ng.host_call"):
        description = graph.host_calls[integer_attribute(op, "callee")].description
        raise UnsupportedError(
            f"{description} is a host call: it runs in Python, which an export does not have.",
            "Make the call outside the exported function, and pass its result as an argument.",
            next(iter(source_lines(op.location)), None),
        )
    for op in walk(graph.module.operation, "ng.hold", "ng.symbol"):
        subject = "A random generator" if op.name == "ng.hold" else op.attributes["name"].value
        raise UnsupportedError(
            f"{subject} belongs to the Python process, which an export does not have.",
            "Make the call outside the exported function, and pass its result as an argument.",
            next(iter(source_lines(op.location)), None),
        )
    changed = [f" ({source_name(source)})" for _, source, _ in changes(graph.part(Inputs))]
    # Even a change that is undone later must be saved, in a scalar result, in case of a failure.
    if changed or NewScalar in map(type, graph.parameters):
        raise UnsupportedError(
            f"This function changes a Python object{''.join(changed[:1])}, "
            "which an export does not have.",
            "Return the new value, or keep it in an array that the function updates in place.",
        )


def _require_complete(traced: TracedProgram, interface: Interface) -> None:
    """Whatever the program reads must be passed or embedded."""
    given = {each.position for each in interface.parameters + interface.embedded}
    for value in body(find_function(traced.module, MAIN_FUNCTION)).arguments:
        if value.arg_number not in given and users(value):
            source = getattr(traced.signature.parameters[value.arg_number], "source", None)
            raise UnsupportedError(
                f"{source_name(source) if source else 'A value'} is read from Python at each call.",
                "Pass it as an argument.",
            )


def _failures(module: ir.Module, failures: tuple[Failure, ...]) -> dict[int, str]:
    """What each status that the program can return means."""
    checks = walk(module.operation, *CHECKS)
    statuses = sorted({integer_attribute(op, "failure") for op in checks})
    return {status: _meaning(failures[status - 1]) for status in statuses}


def _meaning(failure: Failure) -> str:
    try:
        error = failure([0] * FAILURE_WORDS)
    except Exception:  # the user's message cannot be made from these stand-in values
        return "an exception"
    if isinstance(error, OtherValueError | NoRoomError):
        return str(error)
    where = last_users_line(error)
    place = f" at {os.path.basename(where.file)}, line {where.line}" if where else ""
    return type(error).__name__ + place
