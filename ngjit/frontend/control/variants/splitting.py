"""Tracing a use of a variant once for each arm, and merging what the arms give.

The arms become a chain of branches, each of which is flattened if its two sides allow. So a loop
that starts `total` from `0` and adds float64 items has one addition, and no branch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from mlir import ir

from ngjit.errors import UnsupportedError, user_line
from ngjit.frontend.control.branches import merge, trace_sides
from ngjit.frontend.control.forms import Form, Meeting, Region
from ngjit.frontend.control.merging import flatten, form_of, join, rebuild
from ngjit.frontend.control.sites import Site
from ngjit.frontend.control.state import Body, State, Values
from ngjit.frontend.control.variables import CHOICE, new_variable, read
from ngjit.frontend.control.variants.flattening import Flattening
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.variant import Arm, Splitter, narrowed, needs_one_type
from ngjit.ir.editing import erase_op
from ngjit.ir.logic.equivalence import Equivalence
from ngjit.ir.scalar import Val


class _ArmsDifferError(UnsupportedError):
    pass


class _Use(Site):
    """It has no branch in the source that could be run at trace time instead."""

    @classmethod
    def here(cls) -> _Use:
        return cls(*(user_line() or ("", 0)), -1)

    def give_up(self, reason: str, is_of_types: bool = False) -> NoReturn:
        raise _ArmsDifferError(reason, where=self.where)


def _split(arms: Sequence[Arm], use: Callable[[Any], Any], operands: Any) -> Any:
    try:
        with np.errstate(all="ignore"):  # a constant arm is computed now, and may never be real
            return _chain(arms, use, operands, _Use.here())
    except _ArmsDifferError as error:
        raise needs_one_type(arms, error.reason) from None


def _chain(arms: Sequence[Arm], use: Callable[[Any], Any], operands: Any, site: _Use) -> Any:
    first, *rest = arms
    if not rest:
        return use(first.value)
    result = new_variable(CHOICE)
    sides = (
        lambda: setattr(result, "value", use(first.value)),
        lambda: setattr(result, "value", _chain(rest, use, operands, site)),
    )
    state = State(Body((), extra=[result, new_variable("operands", operands)]))
    if traced := trace_sides(site, first.flag, sides, state):
        draft, outcomes = traced
        flattening = Flattening(draft, first.known)
        if flattening.is_possible:
            _merge_flat(draft, flattening, site, state, outcomes)
        else:
            current_graph().branches_on_types += 1
            merge(draft, site, state, outcomes, lambda: True)
    return read(result.value)


def _merge_flat(
    draft: ir.Operation,
    flattening: Flattening,
    site: Site,
    state: State,
    outcomes: Sequence[Values],
) -> None:
    flattening.emit()
    # If nothing stays behind, any object that a side made can be an arm.
    region, forms = Region(draft if flattening.replaced else None, state), {}
    for variable in state.changed(*outcomes):
        first, second = (each[variable] for each in outcomes)
        if _are_twins(first, second, flattening):
            variable.value = second
        else:
            meeting = Meeting(variable.title, site, False, lambda: True)
            forms[variable] = _common_form(first, second, region, meeting)
    own, others = (flattening.current(flatten(forms, each)) for each in outcomes)
    flat = flattening.equivalence.chosen(Val(draft.operands[0]), own, others)
    erase_op(draft)
    rebuild(forms, flat)


def _common_form(first: Any, second: Any, region: Region, meeting: Meeting) -> Form:
    return join(form_of(first, region, meeting), form_of(second, region, meeting), meeting)


def _are_twins(first: Any, second: Any, flattening: Flattening) -> bool:
    """Are they the same new array? It then keeps its own buffer, which fusion can see through."""
    if type(first) is type(second) is tuple and len(first) == len(second):
        return all(_are_twins(*pair, flattening) for pair in zip(first, second, strict=True))
    if not type(first) is type(second) is TracedArray:
        return first is second
    is_twin = flattening.replaced.get(first.buffer.value, first.buffer.value) == second.buffer.value
    is_alike = first.writeable == second.writeable and second.is_same_view(
        first.restrided(buffer=second.buffer)
    )
    return is_twin and is_alike


def _either(condition: Val, if_true: Any, if_false: Any) -> Any:
    meeting = Meeting("The value of the expression", _Use.here(), False, lambda: True)
    sides = narrowed(if_true), narrowed(if_false)
    form = _common_form(*sides, Region(None, None), meeting)
    flat = Equivalence({}).chosen(condition, *map(form.flatten, sides))
    return read(form.rebuild(iter(flat)))


SPLITTER = Splitter(_split, _either)
