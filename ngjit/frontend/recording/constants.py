"""Asking for a run-time value at trace time: a shape, an axis, an index into a list."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.contract.signature import Measure, ScalarValue, SizeValue, Source
from ngjit.errors import CompilerError, UnsupportedError
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.control import CONTROL_FLOW, choices
from ngjit.ir.dialect import CALLS, NATIVE
from ngjit.ir.index import index_of, upper_bound
from ngjit.ir.linear import Index, atom, values_in
from ngjit.ir.operations import body, captured_values, definer, producer, terminator

# A loop this short is better unrolled, which leaves constants where it would have a choice.
MAX_UNROLLED_TRIPS = 16
_PASS_IT = "Compute it outside the compiled function and pass it as an argument."
_FIX_THE_SIZE = (
    "Keep the full size, with np.where or a mask, or pass the array to a second compiled function."
)
_READS_DATA = ("memref.load", "ng.resize", *CALLS, *NATIVE)


class NeedsConstant(BaseException):
    """Tracing must start again with these values known, if they can be.

    They can if they come only from scalar inputs, which the signature then specialises on, and
    from compiled loops and branches, which are then unrolled. This is no `Exception`, so that the
    user's handlers let it pass.
    """

    def __init__(self, values: Iterable[ir.Value], purpose: str, remedy: str = _PASS_IT) -> None:
        self.purpose = purpose
        self.sources: set[Source] = set()
        self.sizes: set[Measure] = set()
        self.control_flow: list[ir.Operation] = []
        self.reads_data = False
        self.cause: str | None = None  # what kept a loop or a branch from being compiled
        self.error = UnsupportedError(
            f"{purpose} must be known when the function is compiled, but depends on its data.",
            remedy,
        )
        self._values = list(values)
        self._find_origins(list(self._values))

    @property
    def is_out_of_reach(self) -> bool:
        """Ask this only before the attempt's IR changes."""
        return self.reads_data or is_out_of_reach(self._values)

    def _find_origins(self, pending: list[ir.Value]) -> None:
        graph, seen = current_graph(), set(pending)
        while pending:
            value = pending.pop()
            op, inputs = definer(value), []
            if op == graph.main:
                parameter = graph.parameters[value.arg_number]
                if isinstance(parameter, ScalarValue):
                    self.sources.add(parameter.source)
                elif isinstance(parameter, SizeValue):
                    self.sizes |= graph.sizes.measures_in([value])
                else:
                    self.reads_data = True
            elif op.name in _READS_DATA or op.name == "func.func":
                self.reads_data = True
            elif len(op.regions):
                self.control_flow.append(op)
                self.reads_data |= ROUTINE.is_on(op)
                is_finished = producer(value) is not None
                used = captured_values(op) if is_finished else op.operands
                inputs = [each for each in used if not isinstance(each.type, ir.MemRefType)]
            else:
                inputs = list(op.operands)
            pending += [each for each in inputs if each not in seen]
            seen.update(inputs)


def sizes_behind(values: Iterable[ir.Value]) -> list[Index] | None:
    """The varying sizes that these values come from. None if anything else has a part in them.

    Exact code may know such values, even past a branch or a loop that has ended.
    """
    graph, found = current_graph(), list[Index]()
    pending = list(values)
    seen, ended = set(pending), set[ir.Operation]()
    while pending:
        value = pending.pop()
        op, inputs = definer(value), []
        if value in graph.sizes.derived:
            found += graph.sizes.derived[value]
        elif op == graph.main and isinstance(graph.parameters[value.arg_number], SizeValue):
            found.append(atom(value))
        elif ROUTINE.is_on(op):
            return None
        elif op.name in CONTROL_FLOW and (producer(value) is not None or op in ended):
            ended.add(op)
            test = terminator(body(op)).operands[0] if op.name == "scf.while" else None
            bounds = list(op.operands)[:3] if test is None else [test]
            inputs = [*bounds, *choices(value)]
        elif op.name in _READS_DATA or len(op.regions):
            return None
        else:
            inputs = list(op.operands)
        pending += [each for each in dict.fromkeys(inputs) if each not in seen]
        seen.update(inputs)
    return found


def require_exact_sizes(values: Iterable[ir.Value]) -> None:
    """Trace again if exact code may know these values, which then come from sizes alone."""
    if sizes := current_graph().sizes:
        sizes.make_exact(*sizes_behind(values) or ())


def is_out_of_reach(values: Iterable[ir.Value]) -> bool:
    """Would it take data, or unrolling a long loop, to know these values at trace time?"""
    pending = list(values)
    seen = set(pending)
    for value in pending:
        op = definer(value)
        if op.name in (*_READS_DATA, "scf.while") or (op.name == "scf.for" and _is_long(op)):
            return True
        if op.name == "func.func":
            if op != current_graph().main:
                return True
            continue
        is_chosen = op.name in CONTROL_FLOW and producer(value) is not None
        inputs = [*op.operands, *(choices(value) if is_chosen else ())]
        pending += [each for each in dict.fromkeys(inputs) if each not in seen]
        seen.update(inputs)
    return False


def _is_long(loop: ir.Operation) -> bool:
    return upper_bound(index_of(loop.operands[1]) - index_of(loop.operands[0])) > MAX_UNROLLED_TRIPS


TRACERS_EXCEPTIONS = (UnsupportedError, CompilerError, RecursionError, NeedsConstant, Retrace)
"""What stops a trace, as against what the user's code would raise without the decorator."""


def constant_index(index: Index, purpose: str) -> int:
    """`index` as an int. `purpose` starts a sentence, as in "The length of this array"."""
    if isinstance(index, int):
        return index
    raise NeedsConstant(values_in(index), purpose, _FIX_THE_SIZE)
