"""Compiling one loop: trace its body until the forms of the variables that it carries settle.

The first attempt takes every variable to keep its value. Each one that does not is widened, from a
constant to a run-time value or from one type to a variant, and the body is traced again.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from typing import Any

from mlir import ir

from ngjit.frontend.control.branches import negate, truth
from ngjit.frontend.control.exceptions import raise_at_run_time, raised_by
from ngjit.frontend.control.forms import Form, Meeting, Region
from ngjit.frontend.control.merging import (
    ABSENT,
    Forms,
    flatten,
    form_of,
    is_conflict,
    join,
    rebuild,
)
from ngjit.frontend.control.scalar_forms import ScalarForm
from ngjit.frontend.control.sequences import Axis
from ngjit.frontend.control.sites import Site
from ngjit.frontend.control.state import Body, State, Values
from ngjit.frontend.control.variables import IRRELEVANT, CellVariable, Variable
from ngjit.frontend.control.variants.forms import VariantForm, are_numbers
from ngjit.frontend.recording.creations import MAX_UNROLLED_ITEMS
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.checkpoints import current_checkpoints
from ngjit.immutable import immutable
from ngjit.ir.editing import erase_op
from ngjit.ir.index import (
    INT64_MAX,
    INT64_MIN,
    at_most,
    greatest,
    index_val,
    least,
    lower_bound,
    upper_bound,
)
from ngjit.ir.linear import Index, atom
from ngjit.ir.logic.flags import chosen_flag
from ngjit.ir.operations import children, emit, new_block
from ngjit.ir.scalar import Val, constant, constant_of
from ngjit.ir.types import BOOL, INT64, scalar_type

# Most loops settle in two attempts; `a, b, c = b, c, d` passes a change on by one variable in each.
MAX_ATTEMPTS = 32


@immutable()
class Loop:
    """`iterate(counter)` for each value of `axis`, if any, while `flag`, if any, is `go`."""

    site: Site
    code: Body
    iterate: Callable[[Any], None]
    axis: Axis | None
    flag: CellVariable | None
    go: bool
    overwritten: Collection[str]  # variables that each iteration assigns before it reads them

    def flag_allows(self) -> bool | Val:
        if self.flag is None:
            return True
        return truth(self.flag.value if self.go else negate(self.flag.value))


def compile_loop(loop: Loop, may_peel: bool) -> bool:
    """Emit the loop. False, with nothing emitted, if its first iteration should run apart."""
    axis = loop.axis
    has_values = axis is None or at_most(axis.start + 1, axis.stop)
    is_entered = has_values and loop.flag_allows() is True
    overwritten = loop.overwritten if is_entered else ()
    state = State(loop.code)
    unread = [each for each in state.entry if each.name in overwritten and state.is_own(each)]
    start = ChainMap(dict.fromkeys(unread, IRRELEVANT), state.entry)
    current_checkpoints().take()  # any loop may be interrupted
    forms = guessed = _forms_from_last_time(loop, start, unread)
    for _ in range(MAX_ATTEMPTS):
        attempt = _Attempt(loop, state, start, forms)
        wider = attempt.trace()
        if attempt.error is not None and may_peel:  # perhaps only later iterations raise it
            attempt.discard()
            return False
        wants_peeling = may_peel and any(attempt.wants_peeling(*pair) for pair in wider.items())
        is_settled = all(f == forms.get(v, attempt.first_form(v)) for v, f in wider.items())
        if is_settled and not wants_peeling:
            attempt.finish(wider, is_entered)
            settled = {v.name: form if _is_reusable(form) else None for v, form in wider.items()}
            current_graph().carried_scalars[loop.site] = settled
            if attempt.error is not None and is_entered:
                raise attempt.error  # nothing after the loop can run
            return True
        attempt.discard()
        if any(wider[each] != form for each, form in guessed.items()):  # start from the constants
            forms = guessed = {}
            continue
        if wants_peeling:
            return False
        forms = wider
    loop.site.give_up(f"The variables of the loop on line {loop.site.line} keep changing.")


def _forms_from_last_time(loop: Loop, start: Values, unread: Collection[Variable]) -> Forms:
    """An inner loop is traced at each attempt at the outer ones, which would double with depth."""
    settled = current_graph().carried_scalars.get(loop.site, {})
    # A flag that is guessed to vary may let the body read what has no value yet, as in `max`.
    unset = [
        v for v, x in start.items() if x is IRRELEVANT and v.name in settled and v not in unread
    ]
    if not all(settled[variable.name] for variable in unset):
        return {}
    return {
        variable: form
        for variable, value in start.items()
        if (form := settled.get(variable.name)) and (variable in unset or form.admits(value))
    }


def _is_short(axis: Axis | None, growth: int) -> bool:
    """Would unrolling add only a few items to lists, if each iteration adds `growth`?"""
    count = axis and axis.count
    return isinstance(count, int) and count * max(growth, 1) <= MAX_UNROLLED_ITEMS


def _is_reusable(form: Form) -> bool:
    """Is it of run-time numbers, and free of IR from an attempt that may be erased?"""
    if isinstance(form, VariantForm):
        return form.original is None and are_numbers(form.arms)
    return isinstance(form, ScalarForm) and form.fixed is None


class _Attempt:
    """One tracing of the body, in a loop that carries `forms`."""

    def __init__(self, loop: Loop, state: State, start: Values, forms: Forms) -> None:
        self._loop, self._state, self._start, self._forms = loop, state, start, forms
        self._last_forms: dict[Variable, Form] = {}
        graph = current_graph()
        self._counts = graph.operation_count, len(graph.host_calls)
        self._unrolled = dict(graph.unrolled)
        self._branches_before = graph.branches_on_types
        self._anchor = constant(0, BOOL).value.owner.operation  # what follows it is this attempt's
        initial = flatten(forms, start)
        cells = [each.cell for each in forms if isinstance(each, CellVariable)]
        may_stop = loop.flag is not None and (
            loop.flag_allows() is not True or any(cell is loop.flag.cell for cell in cells)
        )
        with loop.site.location():
            if loop.axis is not None and not may_stop:
                self._open_for(loop.axis, initial)
            else:
                self._open_while(loop.axis, initial)

    def _open_for(self, axis: Axis, initial: Sequence[ir.Value]) -> None:
        bounds = [index_val(each).value for each in (axis.start, axis.stop, axis.step)]
        types = [each.type for each in initial]
        self._op = emit("scf.for", [*bounds, *initial], types, regions=1)
        self._block = new_block(self._op, [bounds[0].type, *types])
        self._counter: Index = atom(self._block.arguments[0])
        self._carried, self._results = list(self._block.arguments)[1:], list(self._op.results)

    def _open_while(self, axis: Axis | None, initial: Sequence[ir.Value]) -> None:
        """A counter, if there is one, goes first among the carried values."""
        counters = [index_val(axis.start).value] if axis else []
        types = [each.type for each in (*counters, *initial)]
        self._op = emit("scf.while", [*counters, *initial], types, regions=2)
        test, self._block = new_block(self._op, types), new_block(self._op, types, region=1)
        with ir.InsertionPoint(test):
            rebuild(self._forms, list(test.arguments)[len(counters) :])
            goes_on = self._loop.flag_allows()
            goes_on = constant(goes_on, BOOL) if isinstance(goes_on, bool) else goes_on
            if axis:
                goes_on &= Val(test.arguments[0], INT64) < index_val(axis.stop)
            emit("scf.condition", [goes_on.value, *test.arguments])
        self._counter = 0
        if axis:
            self._counter = bounded_counter(atom(self._block.arguments[0]), axis.start, axis.stop)
        self._carried = list(self._block.arguments)[len(counters) :]
        self._results = list(self._op.results)[len(counters) :]

    def _meeting(self, variable: Variable) -> Meeting:
        return Meeting(variable.title, self._loop.site, True, lambda: self._loop.site.has_variants)

    def first_form(self, variable: Variable) -> Form:
        outside = Region(None, self._state)
        return form_of(self._start[variable], outside, self._meeting(variable))

    def trace(self) -> Forms:
        """Trace the body, and give forms that also cover the values at its end."""
        loop, state = self._loop, self._state
        checkpoints = current_checkpoints()
        with checkpoints.inside(self._block):
            rebuild(self._forms, self._carried)
            self.error = error = raised_by(lambda: loop.iterate(self._counter))
            if effect := state.effect():
                if not _is_short(loop.axis, state.growth()):
                    state.promote_changed()
                loop.site.give_up(effect.within(f"The loop on line {loop.site.line} {{}}."))
            if isinstance(error, TypeError) and loop.axis and isinstance(loop.axis.count, int):
                # Python code may refuse a traced number where it would take the real one.
                loop.site.give_up(f"The loop on line {loop.site.line} raised {error!r}.")
            if error is not None:
                raise_at_run_time(error)
            checkpoints.take()
        self._end = state.values()
        self._changed = state.changed(self._end)
        if error is not None:
            self._end = dict.fromkeys(self._end, IRRELEVANT)
        state.restore()
        wider, inside = dict(self._forms), Region(self._op, state)
        for variable in dict.fromkeys([*wider, *filter(state.is_live, self._changed)]):
            before = wider.get(variable) or self.first_form(variable)
            meeting = self._meeting(variable)
            self._last_forms[variable] = form_of(self._end[variable], inside, meeting)
            wider[variable] = join(before, self._last_forms[variable], meeting)
        return wider

    def wants_peeling(self, variable: Variable, form: Form) -> bool:
        first, last = self.first_form(variable), self._last_forms[variable]
        if is_conflict(form):
            return not (is_conflict(first) or is_conflict(last))
        if ABSENT in (first, last):
            return False
        has_branches = current_graph().branches_on_types > self._branches_before
        return form.wants_peeling(first, last, has_branches)

    def finish(self, forms: Forms, is_entered: bool) -> None:
        with ir.InsertionPoint(self._block):
            yielded, axis = flatten(forms, self._end), self._loop.axis
            has_counter = axis is not None and self._op.name == "scf.while"
            counters = [axis.after(atom(self._block.arguments[0]))] if axis and has_counter else []
            emit("scf.yield", [*(index_val(each).value for each in counters), *yielded])
        for variable in self._changed:
            variable.value = IRRELEVANT
        rebuild(forms, [self._final(at, each, is_entered) for at, each in enumerate(yielded)])
        erase_op(self._anchor)

    def _final(self, at: int, yielded: ir.Value, is_entered: bool) -> ir.Value:
        """A flag that each iteration sets to one constant need not come out of the loop."""
        known = constant_of(yielded) if yielded.type == scalar_type(BOOL) else None
        if known is None or not (is_entered or self._op.name == "scf.for"):
            return self._results[at]
        last = constant(known, BOOL)
        if is_entered:
            return last.value
        start, stop, initial = (Val(self._op.operands[each]) for each in (0, 1, 3 + at))
        return chosen_flag(start < stop, last, initial).value

    def discard(self) -> None:
        for op in reversed(children(ir.InsertionPoint.current.block)):
            is_anchor = op == self._anchor
            erase_op(op)
            if is_anchor:
                break
        graph = current_graph()
        graph.operation_count, host_calls = self._counts
        graph.unrolled = self._unrolled
        del graph.host_calls[host_calls:]


def bounded_counter(counter: Index, start: Index, stop: Index) -> Index:
    """The counter of a `while`, in a shape from which index checks can read its range."""
    low, high = lower_bound(start), upper_bound(stop) - 1
    counter = greatest(counter, low) if low > INT64_MIN else counter
    return least(counter, high) if high < INT64_MAX - 1 else counter
