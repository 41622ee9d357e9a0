"""Whether to inline a call of a function that is already being traced."""

from __future__ import annotations

import itertools
import types
from collections.abc import Sequence
from typing import Any

from mlir import ir

from ngjit.errors import Reason, UnsupportedError
from ngjit.frontend.calls.functions import MAX_CALL_DEPTH, Activation, Recursion
from ngjit.frontend.control.branches import MAX_RECURSION_DEPTH
from ngjit.frontend.control.recursion.routines import Routine
from ngjit.frontend.control.sites import Site
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.constants import is_out_of_reach
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Lessons, Retrace
from ngjit.ir.control import CONTROL_FLOW
from ngjit.ir.operations import ancestors, blocks

# Under conditions on data, a function is inlined into itself this deep, in case a constant ends it.
MAX_DEPTH_ON_DATA = 4
# Either takes a few tenths of a second to compile.
MAX_RECURSIVE_CALLS, MAX_RECURSIVE_OPERATIONS = 2000, 400


def site_of(code: types.CodeType) -> Site:
    return Site(code.co_filename, code.co_firstlineno, 0)


def call_recursive(
    active: Sequence[Activation], function: types.FunctionType, args: Any, kwargs: Any
) -> Any:
    """`active` are the calls of this function that have not returned; the last is this one."""
    graph, first, code = current_graph(), active[0], active[0].function.__code__
    site = site_of(code)
    if first.routine is not None:
        return first.routine.call(function, args, kwargs)
    if code in graph.lessons.called and site.obstacle is None and first is active[-1]:
        first.routine = Routine(site, function)
        return first.routine.compile(args, kwargs)
    graph.recursive.add(code)
    is_long = current_inputs().call_count - first.call_count > MAX_RECURSIVE_CALLS
    is_long |= (
        len(active) > 2 and graph.operation_count - first.operation_count > MAX_RECURSIVE_OPERATIONS
    )
    may_be_endless = len(active) > MAX_DEPTH_ON_DATA and _is_under_data(active)
    if (is_long or may_be_endless) and graph.lessons.call_instead({code}):
        raise Retrace
    is_too_deep = may_be_endless and len(active) > MAX_RECURSION_DEPTH
    if site.obstacle and (is_too_deep or current_inputs().call_depth >= MAX_CALL_DEPTH):
        raise _refusal(code, site)
    return function(*args, **kwargs)


def _is_under_data(active: Sequence[Activation]) -> bool:
    inner = ancestors(ir.InsertionPoint.current.block.owner.operation)
    around = itertools.takewhile(lambda op: active[0].block not in blocks(op), inner)
    return any(
        op.name != "scf.if" or is_out_of_reach(op.operands)
        for op in around
        if op.name in CONTROL_FLOW
    )


def inline_instead(lessons: Lessons, error: UnsupportedError) -> bool:
    """A refusal may come of a function that is called. Is there one left to inline?"""
    sites = [site for site in map(site_of, lessons.called) if site not in lessons.unrolled]
    lessons.unrolled |= dict.fromkeys(sites, error.reason)
    lessons.refusal = lessons.refusal or (error if sites else None)
    return bool(sites)


def _refusal(code: types.CodeType, site: Site) -> UnsupportedError:
    """Inlining has failed too, so what kept the function from being called is the reason."""
    reason = Reason(site.obstacle or "").within(
        f"The recursion in {code.co_name} is too deep to inline, and cannot be compiled as a "
        "function. {}"
    )
    return current_graph().lessons.refusal or reason.error(site.where)


RECURSION = Recursion(call_recursive)
