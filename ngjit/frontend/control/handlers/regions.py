"""Compiling the body of a `try` as a region that a failing check leaves.

Each exit saves the variables as they are at that point. As for a loop, the body is traced until
their forms settle. A branch on the code of the exit then runs a handler, or else what follows.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mlir import ir

from ngjit.errors import SourceLine
from ngjit.frontend.control.branches import Side, run_branch
from ngjit.frontend.control.exceptions import raise_at_run_time, raised_by
from ngjit.frontend.control.fixpoint import MAX_ATTEMPTS
from ngjit.frontend.control.forms import Form, Meeting, Region
from ngjit.frontend.control.handlers import stand_ins
from ngjit.frontend.control.handlers.catchers import (
    Catcher,
    Clause,
    HandlerSite,
    Raised,
    Use,
    example_of,
)
from ngjit.frontend.control.handlers.unwinding import Exit, exits_in, mark_exit, undefined, unwind
from ngjit.frontend.control.merging import ABSENT, Forms, flatten, form_of, join, rebuild
from ngjit.frontend.control.messages import builder_of
from ngjit.frontend.control.state import Body, State
from ngjit.frontend.control.variables import IRRELEVANT, CellVariable, Variable, new_variable, read
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.raising import last_users_line
from ngjit.frontend.results.checkpoints import current_checkpoints
from ngjit.frontend.values.variant import narrowed
from ngjit.ir.editing import erase_op
from ngjit.ir.operations import ancestors, definer, emit, new_block
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, INT64, integer_type

_REGION_NUMBERS = itertools.count()


class Statement(NamedTuple):
    """`on_error` runs before the handler of any clause, and `orelse` if the body ends."""

    site: HandlerSite
    body: Side
    clauses: Sequence[Clause]
    orelse: Side
    code: Body  # all of the user's, with what is dead after the statement
    unread: Collection[str]  # the variables that are dead after the body
    on_error: Side = lambda: None


class _OwnFunction(Region):
    """An exit may lie in a scalar function that a rule has outlined, and will inline."""

    def outlasts(self, value: ir.Value) -> bool:
        assert self.op is not None
        return super().outlasts(value) and _function_of(definer(value)) in (
            _function_of(self.op),
            current_graph().main,
        )


def _function_of(op: ir.Operation) -> ir.Operation:
    return next(each for each in ancestors(op) if each.name == "func.func")


@dataclass
class _Saved:
    """What the exits take along. It outlasts an attempt."""

    forms: dict[Variable, Form] = field(default_factory=dict)
    shown: dict[tuple[SourceLine | None, int], CellVariable] = field(default_factory=dict)

    def values_in(self, error: BaseException) -> tuple[CellVariable, tuple[Any, ...]]:
        """The run-time values in a `raise`, and the variable that passes them on."""
        values: list[Any] = []
        builder_of(error, values)
        key = last_users_line(error), len(values)
        return self.shown.setdefault(key, new_variable("of the exception")), tuple(values)


class _Attempt(Catcher):
    def __init__(self, statement: Statement, state: State, saved: _Saved) -> None:
        super().__init__(statement.site, statement.clauses)
        self._statement, self._state, self._saved = statement, state, saved
        self.number, self.is_settled = next(_REGION_NUMBERS), True
        self.raised: list[tuple[Raised, CellVariable | None]] = []
        with self.site.location():
            self.draft = emit("scf.if", [constant(True, BOOL).value], regions=2)

    def _live_values(self) -> dict[Variable, Any]:
        if effect := self._state.effect():
            self._state.promote_changed()
            self.site.give_up(effect.within("Its body {}."))
        values = self._state.values()
        changed = dict.fromkeys([*self._saved.forms, *self._state.changed(values)])
        return {
            each: narrowed(values.get(each, IRRELEVANT)) for each in changed if self._is_live(each)
        }

    def _is_live(self, variable: Variable) -> bool:
        return not (variable.name in self._statement.unread and self._state.is_own(variable))

    def _meeting(self, variable: Variable) -> Meeting:
        return Meeting(variable.title, self.site, False, lambda: True, "in the statement")

    def leave(self, raised: Raised) -> None:
        values, forms, holder = self._live_values(), self._saved.forms, None
        if raised.error is not None and raised.clause.use:
            holder, values[holder] = self._saved.values_in(raised.error)
        region = _OwnFunction(self.draft, self._state)
        for variable, value in values.items():
            meeting, before = self._meeting(variable), forms.get(variable, ABSENT)
            if variable not in forms and self.raised and variable in self._state.entry:
                before = form_of(self._state.entry[variable], Region(None, self._state), meeting)
            wider = join(before, form_of(value, region, meeting), meeting)
            self.is_settled &= not self.raised or wider == forms.get(variable)
            forms[variable] = wider
        mark_exit(self.number, len(self.raised), flatten(forms, values) if self.is_settled else [])
        self.raised.append((raised, holder))

    def trace(self) -> Forms:
        """Gives the forms of the variables at the end of the body, which yields them."""
        with current_checkpoints().inside(new_block(self.draft)), self.active():
            self.error = raised_by(self._statement.body)
            if self.error is not None:
                current_inputs().arrays.flags_matter = True  # it may be "array is read-only"
                raise_at_run_time(self.error)
            values = self._live_values()
            values = {v: x for v, x in values.items() if v in self._state.entry and not self.error}
            region = Region(self.draft, self._state)
            forms = {v: form_of(x, region, self._meeting(v)) for v, x in values.items()}
            emit("scf.yield", flatten(forms, values))
        changed = self._state.changed(self._state.values())
        self._state.restore()
        self.dead = [each for each in changed if not self._is_live(each)]
        return forms


def compile_statement(statement: Statement) -> None:
    state, saved, graph = State(statement.code), _Saved(), current_graph()
    counts = graph.operation_count, len(graph.host_calls)
    for _ in range(MAX_ATTEMPTS):
        attempt = _Attempt(statement, state, saved)
        forms = attempt.trace()
        if attempt.is_settled:
            _Dispatch(statement, attempt, saved).run(forms)
            return
        erase_op(attempt.draft)
        graph.operation_count = counts[0]
        del graph.host_calls[counts[1] :]
    statement.site.give_up("The variables in its body keep changing.")


class _Dispatch:
    """The exits that a handler need not tell apart share a code, and a copy of the handler."""

    def __init__(self, statement: Statement, attempt: _Attempt, saved: _Saved) -> None:
        self._statement, self._attempt, self._saved = statement, attempt, saved
        self._exits = exits_in(attempt.draft, attempt.number)
        self._groups: dict[Any, Exit] = {}
        self._codes = {each.number: self._code(each) for each in self._exits}
        shown = [each for each in self._exits if self._raised(each).clause.use]
        self._word_count = max((len(each.words) for each in shown), default=0)
        self._cases = [
            (*attempt.raised[each.number], bool(each.words)) for each in self._groups.values()
        ]

    def _raised(self, exit_: Exit) -> Raised:
        return self._attempt.raised[exit_.number][0]

    def _code(self, exit_: Exit) -> int:
        clause, failure, error = self._raised(exit_)
        key: Any = clause
        if clause.use and failure:
            example = example_of(failure)
            key = clause, type(example), None if exit_.words else repr(example)
        elif clause.use and error is not None:
            key = exit_.number
        self._groups.setdefault(key, exit_)
        return list(self._groups).index(key) + 1

    def _status(self, exit_: Exit) -> list[ir.Value]:
        """The code, the failure's number and words, and the variables."""
        numbers = self._codes[exit_.number], self._raised(exit_).failure or 0
        padding = [undefined(integer_type(64))] * self._word_count
        words = [*exit_.words, *padding][: self._word_count]
        return [*(constant(each, INT64).value for each in numbers), *words, *exit_.marker.operands]

    def run(self, forms: Forms) -> None:
        statement, attempt = self._statement, self._attempt
        saved = [each.type for each in self._exits[0].marker.operands] if self._exits else []
        types = [integer_type(64)] * (2 + self._word_count) + saved
        flat = list(unwind(attempt.draft, attempt.number, self._status, types))
        ending, (code, *status) = flat[: -len(types)], flat[-len(types) :]
        for variable in attempt.dead:
            variable.value = IRRELEVANT

        def ended() -> None:
            rebuild(forms, ending)
            statement.orelse()

        def failed() -> None:
            rebuild(self._saved.forms, status[1 + self._word_count :])
            statement.on_error()
            self._choose(Val(code), 1, [Val(each) for each in status[: 1 + self._word_count]])

        if self._exits and attempt.error is None:
            run_branch(statement.site, Val(code).differs(0), (failed, ended), statement.code)
        elif self._exits:
            failed()
        elif attempt.error is None:
            ended()
        else:
            raise attempt.error

    def _choose(self, code: Val, first: int, words: Sequence[Val]) -> None:
        own = functools.partial(self._handle, *self._cases[first - 1], words)
        if first == len(self._cases):
            own()
            return
        rest = functools.partial(self._choose, code, first + 1, words)
        run_branch(self._statement.site, code.equals(first), (own, rest), self._statement.code)

    def _handle(
        self, raised: Raised, holder: CellVariable | None, has_words: bool, words: Sequence[Val]
    ) -> None:
        clause, failure, error = raised
        if clause.use == Use.NONE:
            error = stand_ins.unknown()
        elif failure:
            error = stand_ins.of_failure(example_of(failure), words if has_words else ())
        elif error is not None and holder is not None:
            error = stand_ins.of_raise(error, read(holder.value), clause.use)
        else:
            error = stand_ins.of_host_call(clause.use, self._statement.site)
        _while_handling(error, clause.handler)


def _while_handling(error: BaseException, handler: Callable[[Any], None]) -> None:
    """So that a bare `raise` finds the exception."""
    try:
        raise error
    except BaseException:
        handler(error)
