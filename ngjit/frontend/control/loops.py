"""`for` and `while`: compile the loop, perhaps after its first iterations, or unroll it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from types import GeneratorType
from typing import Any, NoReturn

from ngjit.errors import Reason
from ngjit.frontend.calls import generators
from ngjit.frontend.calls.containers import is_long_data
from ngjit.frontend.calls.tables import is_table, look_up
from ngjit.frontend.control.branches import as_bool, negate, run_branch, truth
from ngjit.frontend.control.fixpoint import Loop, compile_loop
from ngjit.frontend.control.sequences import Axis, Counted, counted_of, take_over
from ngjit.frontend.control.sites import Position, Site
from ngjit.frontend.control.state import Body
from ngjit.frontend.control.variables import CellVariable, Variable, new_variable, variables_of
from ngjit.frontend.outside.contents import is_same_list
from ngjit.frontend.recording.creations import promote
from ngjit.frontend.recording.graph import Graph, Unrolled, current_graph, is_tracing
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.values.container import Container, Iteration
from ngjit.frontend.values.scalar import as_python_int
from ngjit.frontend.values.variant import Variant, on_each_outer_arm
from ngjit.ir.index import INT64_MAX, at_most, index_val
from ngjit.ir.linear import Index
from ngjit.ir.scalar import Val

# From the source: the dead variables and the overwritten ones; see `Loop`.
Facts = tuple[Collection[str], Collection[str]]
MAX_UNROLLED_OPERATIONS = 20_000  # several seconds of compiling
MAX_UNROLLED_ITERATIONS = 100_000  # a second or two of tracing, even if they trace nothing
TRIAL_ITERATIONS = 100  # of a loop that is known to be too long, in case an exception ends it
MAX_REPEATED_OPERATIONS = 200  # in all, by a short loop that changes a run-time container
MAX_PEELED_ITERATIONS = 2  # enough for `older, old = old, new` to start from None
_LOOP_OVER_ARRAYS = "Loop over a range, an array, or a list that the function makes."


def while_loop(
    position: Position, test: Callable[[], Any], body: Callable[[], None], facts: Facts
) -> None:
    site, goes_on = Site.of(position, body), new_variable("_ngjit_goes_on", as_bool(test()))

    def iterate(*counters: Index) -> None:
        body()
        goes_on.value = as_bool(test())

    if is_tracing() and site.obstacle is None:
        code = Body((test, body), facts[0], [goes_on])
        _run(Loop(site, code, iterate, None, goes_on, True, facts[1]))
        return
    budget = _Budget(site, "")
    while _is_true_now(site, goes_on):
        iterate()
        budget.check()


def _is_true_now(site: Site, variable: Variable) -> bool:
    if type(value := variable.value) is bool:  # a traced one passes `isinstance`
        return value
    with site.deciding("the loop's condition"):
        return bool(variable.value)


def for_loop(
    position: Position,
    items: Any,
    body: Callable[[Any], None],
    facts: Facts,
    stop_names: Sequence[str],
    is_named: bool,
) -> None:
    """`stop_names` are the flags that every jump out of the loop sets, its own first.

    With `is_named`, `items` may be reused.
    """
    if type(items) is Variant:
        rest = body, facts, stop_names, is_named
        on_each_outer_arm(lambda arm, body: for_loop(position, arm, *rest), items, body)
        return
    site, code = Site.of(position, body), Body([body], facts[0])
    flags = [each for each in variables_of(body) if each.name in stop_names]
    stop = next((each for each in flags if each.name == stop_names[0]), None)
    is_shared = is_named and isinstance(items, Iterator) and not site.algorithm
    unfinished = partial(site.give_up, _unfinished(site))
    if generators.can_push(items) and site.obstacle is None:
        generators.push(items, body, lambda: stop and stop.value, unfinished if stop else _skip)
        return
    counted = counted_of(items) if is_tracing() else None
    if counted is None and is_tracing() and site.obstacle is None and is_long_data(items):
        promote(items)
    if counted is None and is_tracing() and site.obstacle is None and _may_be_table(items):
        if site in current_graph().lessons.tabled:
            counted = _counted_table(site, items)
        else:
            body = partial(_unless_costly, site, body, len(items))
    if counted is None or site.obstacle is not None:
        _unroll(site, items, body, code, stop, is_shared)
        return
    take_over(items, unfinished)
    loop = Loop(site, code, body, None, stop, False, facts[1])
    if site in current_graph().lessons.growing and isinstance(items, Container):
        _run_to_the_end(loop, items)
        return
    counted = counted._replace(item=partial(_watched_item, counted))
    loop = replace(loop, iterate=partial(_iterate_watched, loop, items))
    _run_nest(loop if len(counted.axes) == 1 else replace(loop, overwritten=()), counted, ())
    if isinstance(items, itertools.count):  # only a jump ends it
        for flag in flags:
            flag.value = True


def _may_be_table(items: Any) -> bool:
    is_sequence = type(items) in (tuple, list) and len(items) > 2
    return is_sequence and not current_graph().lessons.avoids_tables and is_table(items)


def _unless_costly(site: Site, body: Callable[[Any], None], count: int, item: Any) -> None:
    """A container's algorithms are inlined, so a loop over a cell's neighbours repeats much."""
    graph = current_graph()
    operations, resizes = graph.operation_count, len(graph.resized)
    body(item)
    is_costly = (graph.operation_count - operations) * count > MAX_REPEATED_OPERATIONS
    if is_costly and len(graph.resized) > resizes:
        graph.lessons.tabled.add(site)
        raise Retrace


def _counted_table(site: Site, items: Any) -> Counted:
    graph, table = current_graph(), list(items)
    graph.has_tables = True

    def require_unchanged() -> None:
        if not is_same_list(items, table):
            site.give_up(f"The list that the loop on line {site.line} goes through is changed.")

    graph.final_checks.append(require_unchanged)
    return Counted([Axis(len(table))], partial(look_up, table))


def _watched_item(counted: Counted, *counters: Index) -> tuple[Any, list[Iteration]]:
    """An item, and the run-time containers that it came from."""
    iterations = current_graph().iterations = []
    return counted.item(*counters), list(iterations)


def _iterate_watched(loop: Loop, items: Any, taken: tuple[Any, list[Iteration]]) -> None:
    """The count was taken beforehand, so the body must leave the containers' lengths alone."""
    loop.iterate(taken[0])
    for iteration in taken[1]:
        if iteration.may_be_outdated():
            if isinstance(items, Container) and items.real_type is list:
                current_graph().lessons.growing.add(loop.site)
                raise Retrace
            iteration.require_current(loop.flag.value if loop.flag else False)


def _run_to_the_end(loop: Loop, items: Any) -> None:
    """A list that changes in its own loop is measured again before each item, as Python does."""
    goes_on = new_variable("_ngjit_goes_on", as_bool(items))

    def iterate(counter: Index) -> None:
        loop.iterate(items.counted_().item(counter))
        has_more = as_python_int(counter + 1) < items.size_()
        goes_on.value = has_more & negate(loop.flag.value) if loop.flag else has_more

    code = loop.code._replace(extra=[goes_on])
    _run(Loop(loop.site, code, iterate, Axis(INT64_MAX - 1), goes_on, True, loop.overwritten))


def _run_nest(loop: Loop, counted: Counted, counters: Sequence[Index]) -> None:
    def iterate(counter: Index) -> None:
        _run_nest(loop, counted, (*counters, counter))

    if len(counters) == len(counted.axes):
        loop.iterate(counted.item(*counters))
    else:
        _run(replace(loop, iterate=iterate, axis=counted.axes[len(counters)]))


def _run(loop: Loop, peeled: int = 0) -> None:
    axis = loop.axis
    if (axis and at_most(axis.stop, axis.start)) or loop.flag_allows() is False:
        return
    is_single = axis is not None and at_most(axis.stop - axis.start, axis.step)
    if not is_single and compile_loop(loop, may_peel=peeled < MAX_PEELED_ITERATIONS):
        return

    def first_then_rest() -> None:
        loop.iterate(axis.start if axis else 0)
        if not is_single:
            rest = axis and axis._replace(start=axis.after(axis.start))
            _run(replace(loop, axis=rest), peeled + 1)

    # The test has a site of its own, so that needing its outcome does not unroll the loop.
    entry = loop.site._replace(column=loop.site.column - 1)
    run_branch(
        entry, _both(_has_values(axis), loop.flag_allows()), (first_then_rest, _skip), loop.code
    )


def _has_values(axis: Axis | None) -> bool | Val:
    if axis is None or at_most(axis.start + 1, axis.stop):
        return True
    return index_val(axis.start) < index_val(axis.stop)


def _both(left: bool | Val, right: bool | Val) -> bool | Val:
    """Neither is False."""
    return right if isinstance(left, bool) else left if isinstance(right, bool) else left & right


def _unfinished(site: Site) -> Reason:
    return Reason(
        f"The loop on line {site.line} may leave an iterator unfinished.",
        "Make a new iterator for each loop, or keep a position in an array or a list.",
    )


def _skip() -> None:
    pass


def _unroll(
    site: Site,
    items: Any,
    body: Callable[[Any], None],
    code: Body,
    stop: CellVariable | None,
    is_shared: bool,
) -> None:
    """Once a `break` depends on run-time values, each later iteration is under a condition."""
    is_too_long = type(items) is range and not stop and bool(items[MAX_UNROLLED_ITERATIONS:])
    reason = f"Only Python can iterate over a {type(items).__name__}."
    budget = _Budget(site, reason, is_too_long)
    with site.deciding("the number of iterations"):
        iterator = iter(items)
        item = next(iterator, _END)
    goes_on: bool | Val = True
    while item is not _END:
        if goes_on is True:
            body(item)
        else:
            guard = site._replace(column=site.column - 1)
            run_branch(guard, goes_on, (partial(body, item), _skip), code)
        budget.check()
        goes_on = truth(negate(stop.value)) if stop else True
        if isinstance(goes_on, Val) and (is_shared or isinstance(iterator, GeneratorType)):
            if site.obstacle is None:
                site.give_up(_unfinished(site))
            with site.deciding("the end of the loop"):
                goes_on = not stop.value  # type: ignore[union-attr]
        item = _END if goes_on is False else next(iterator, _END)


_END = object()


class _Budget:
    """Counts the iterations of an unrolled loop and those inside it, and what they trace."""

    def __init__(self, site: Site, default_reason: str, is_too_long: bool = False) -> None:
        self._site, self._default_reason, self._is_too_long = site, default_reason, is_too_long
        graph = self._graph = current_graph() if is_tracing() else None
        self._start = (graph.operation_count, graph.unrolled_iterations) if graph else (0, 0)
        self._noted = self._start[0]

    def check(self) -> None:
        if self._graph is None:
            return
        self._graph.unrolled_iterations += 1
        self._note(self._graph)
        if self._graph.operation_count - self._start[0] > MAX_UNROLLED_OPERATIONS:
            self._refuse(f"passed {MAX_UNROLLED_OPERATIONS:,} operations")
        iterations = self._graph.unrolled_iterations - self._start[1]
        if iterations > (TRIAL_ITERATIONS if self._is_too_long else MAX_UNROLLED_ITERATIONS):
            self._refuse(f"has over {MAX_UNROLLED_ITERATIONS:,} iterations")

    def _note(self, graph: Graph) -> None:
        site, traced = self._site, graph.operation_count - self._noted
        self._noted = graph.operation_count
        if traced and not site.algorithm:
            reason = str(site.obstacle or self._default_reason)
            where, _, iterations, operations = graph.unrolled.get(
                site, Unrolled(site.where, reason)
            )
            graph.unrolled[site] = Unrolled(where, reason, iterations + 1, operations + traced)

    def _refuse(self, excess: str) -> NoReturn:
        current_graph().is_past_limit = True
        if current_graph().lessons.fall_back_on_variants():
            raise Retrace
        reason = Reason(self._site.obstacle or Reason(self._default_reason, _LOOP_OVER_ARRAYS))
        opening = f"The loop on line {self._site.line} had to be unrolled, and {excess}."
        raise reason.within(opening + " {}").error(self._site.where)
