"""`if`, conditional expressions, `and`, `or`, `not` and chained comparisons, as `scf.if`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from mlir import ir

from ngjit.frontend.control.exceptions import raise_at_run_time, raised_by
from ngjit.frontend.control.forms import Meeting, Region
from ngjit.frontend.control.merging import flatten, form_of, join, rebuild
from ngjit.frontend.control.sequences import TracedRange
from ngjit.frontend.control.sites import Position, Site
from ngjit.frontend.control.state import Body, State, Values
from ngjit.frontend.control.variables import CHOICE, IRRELEVANT, Variable, new_variable, read
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.checkpoints import current_checkpoints
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.scalar import TracedScalar, as_python_int
from ngjit.frontend.values.traced import HostObject
from ngjit.frontend.values.variant import Variant, narrowed, on_each_outer_arm
from ngjit.ir.casts import convert_to_real, parts
from ngjit.ir.editing import erase_op, move_before, move_block, set_operands
from ngjit.ir.operations import ancestors, blocks, body, children, emit, new_block
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL

Side = Callable[[], Any]
# A branch that is nested in itself this often is recursion that the data would have to end.
MAX_RECURSION_DEPTH = 12


def truth(value: Any) -> bool | Val:
    """`bool(value)`, left to run time if it is not known yet."""
    if type(value) is bool:
        return value
    if type(value) is TracedRange:
        value = as_python_int(value.counted.axes[0].count) > 0
    if isinstance(value, Container):
        value = value.truth_()
    if type(value) is Variant:
        value = on_each_outer_arm(as_bool, value)
    if isinstance(value, HostObject):
        return truth(value.truth_())
    if isinstance(value, TracedArray) and all(extent == 1 for extent in value.extents):
        value = value.only_item()
    if not isinstance(value, TracedScalar) or all(
        part.known is not None for part in parts(value.number)
    ):
        return bool(value)
    flag = convert_to_real(value.number, BOOL)
    decided = current_graph().sizes.decide(flag.value)
    return flag if decided is None else decided


def python_bool(condition: bool | Val) -> Any:
    return condition if isinstance(condition, bool) else TracedScalar(condition, is_python=True)


def as_bool(value: Any) -> Any:
    return python_bool(truth(value))


def negate(value: Any) -> Any:
    condition = truth(value)
    return not condition if isinstance(condition, bool) else python_bool(~condition)


def branch(position: Position, test: Any, then: Side, orelse: Side, dead: Collection[str]) -> None:
    condition = truth(test)
    if isinstance(condition, bool):  # without `run_branch`'s frame, since `elif` nests deeply
        (then if condition else orelse)()
    else:
        run_branch(Site.of(position, then), condition, (then, orelse), Body((then, orelse), dead))


def choose(position: Position, test: Any, then: Side, orelse: Side) -> Any:
    return select(Site.of(position, then), test, then, orelse, (then, orelse))


def both(position: Position, left: Any, right: Side) -> Any:
    return select(Site.of(position, right), left, right, lambda: _knowing(left, False), [right])


def either(position: Position, left: Any, right: Side) -> Any:
    return select(Site.of(position, right), left, lambda: _knowing(left, True), right, [right])


def _knowing(value: Any, outcome: bool) -> Any:
    """`value` on the side where its truth is `outcome`."""
    if type(value) is Variant:
        return narrowed(value)
    return outcome if isinstance(value, TracedScalar) and value.real_type is bool else value


def chain(position: Position, left: Any, *links: Callable[..., Any]) -> Any:
    """`left < a < b ...`; `links` alternates a comparison and the operand on its right."""
    compare, operand, *rest = links
    right = operand()
    holds = compare(left, right)
    if not rest:
        return holds
    site = Site.of(position, operand)
    return select(site, holds, lambda: chain(position, right, *rest), lambda: holds, rest)


def select(site: Site, test: Any, then: Side, orelse: Side, code: Sequence[Side]) -> Any:
    condition = truth(test)
    if isinstance(condition, bool):
        return read((then if condition else orelse)())
    result = new_variable(CHOICE)

    def keep(side: Side) -> Side:
        return lambda: setattr(result, "value", side())

    run_branch(site, condition, (keep(then), keep(orelse)), Body(code, extra=[result]))
    return read(result.value)


def run_branch(site: Site, condition: bool | Val, sides: tuple[Side, Side], code: Body) -> None:
    """Run one side now if the condition is or must be known, and otherwise compile both."""
    if isinstance(condition, Val) and site.obstacle is None:
        _compile(site, condition, sides, State(code))
        return
    if isinstance(condition, Val):
        with site.deciding("the condition"):
            condition = bool(python_bool(condition))
    sides[not condition]()


def _compile(site: Site, condition: Val, sides: tuple[Side, Side], state: State) -> None:
    @functools.cache
    def may_tag() -> bool:
        return site.has_variants or is_out_of_reach([condition.value])

    if traced := trace_sides(site, condition, sides, state):
        merge(traced[0], site, state, traced[1], may_tag)


def trace_sides(
    site: Site, condition: Val, sides: tuple[Side, Side], state: State
) -> tuple[ir.Operation, list[Values]] | None:
    """An unfinished `scf.if`, and the variables after each side. None if a side always raises."""
    with site.location():
        draft = emit("scf.if", [condition.value], regions=2)  # its result types are not known yet
    depth = sum(op.location == draft.location for op in ancestors(draft))
    if site.column >= 0 and depth > MAX_RECURSION_DEPTH:
        site.give_up(f"The condition on line {site.line} ends a recursion that is inlined.")
    outcomes: list[Values] = []
    for index, side in enumerate(sides):
        with current_checkpoints().inside(new_block(draft, region=index)):
            error = raised_by(side)
            if effect := state.effect():
                if is_out_of_reach([condition.value]):
                    state.promote_changed()
                site.give_up(
                    effect.within(f"The code under the condition on line {site.line} {{}}.")
                )
            if error is not None:
                raise_at_run_time(error)
        if error is None:
            outcomes.append(state.values())
        state.restore()
        if error is not None:
            # Only the other side goes on, so it needs no branch around it and no merge.
            _keep_failing_side(draft, condition, index)
            if index == 0:
                sides[1]()
            for variable, value in (outcomes[0] if outcomes else {}).items():
                variable.value = value
            return None
    return draft, outcomes


def _keep_failing_side(draft: ir.Operation, condition: Val, index: int) -> None:
    """Leave side `index`, which ends in a failure, before the other side's operations."""
    *preparation, failure = children(body(draft, index))
    fails = condition if index == 0 else ~condition
    if all(op.name in _CHEAP_OPERATIONS for op in preparation):
        _append(preparation)
        set_operands(failure, [(~fails).value])
        _append([failure])
    else:
        guard = emit("scf.if", [fails.value], regions=2)
        guard.location = draft.location
        move_block(body(draft, index), guard.regions[0])
        with ir.InsertionPoint(body(guard)):
            emit("scf.yield")
    if index == 1:
        _append(children(body(draft, 0)))
    erase_op(draft)


_CHEAP_OPERATIONS = ("arith.constant", "arith.bitcast", "arith.extui")


def _append(ops: Sequence[ir.Operation]) -> None:
    """Move operations to the insertion point."""
    anchor = constant(0, BOOL).value.owner.operation
    for op in ops:
        move_before(op, anchor)
    erase_op(anchor)


def _at_end_of(block: ir.Block, outcome: Values, variables: Sequence[Variable]) -> Values:
    with ir.InsertionPoint(block):
        return {variable: narrowed(outcome[variable]) for variable in variables}


def merge(
    draft: ir.Operation,
    site: Site,
    state: State,
    outcomes: Sequence[Values],
    may_tag: Callable[[], bool],
) -> None:
    """Finish the `scf.if`, with results for the variables that its sides leave different."""
    region, forms, changed = Region(draft, state), {}, state.changed(*outcomes)
    outcomes = [_at_end_of(*each, changed) for each in zip(blocks(draft), outcomes, strict=True)]
    for variable in changed:
        variable.value = IRRELEVANT
        if state.is_live(variable):
            meeting = Meeting(variable.title, site, False, may_tag)
            first, second = (form_of(each[variable], region, meeting) for each in outcomes)
            forms[variable] = join(first, second, meeting)
    for index, outcome in enumerate(outcomes):
        with ir.InsertionPoint(body(draft, index)):
            yielded = flatten(forms, outcome)
            emit("scf.yield", yielded)
    if not yielded:
        rebuild(forms, [])
        return
    with draft.location:
        op = emit("scf.if", list(draft.operands), [each.type for each in yielded], regions=2)
    for index in range(2):
        move_block(body(draft, index), op.regions[index])
    erase_op(draft)
    rebuild(forms, list(op.results))
