"""Run the inner loops of a few consecutive outer iterations as one (unroll and jam).

    for i in range(n):                       for i in range(0, n, 2):
        for j in range(m):             =>        for j in range(m):
            c[i, j] = f(c[i - 1, j],                 c[i, j] = up = f(c[i - 1, j], c[i, j - 1])
                        c[i, j - 1])                 c[i + 1, j] = f(up, c[i + 1, j - 1])

This is for outer loops that are not independent. The chains along the rows of a table then
overlap, and an item that every outer iteration updates is loaded and stored less often.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import DEPENDENT
from ngjit.ir.control import loop as counted_loop
from ngjit.ir.editing import clone_into_place, set_operands
from ngjit.ir.index import ceil_div, greatest, index_of, index_val, is_multiple
from ngjit.ir.linear import atom, values_in
from ngjit.ir.operations import body, children, definer, emit, new_block, walk
from ngjit.passes.analysis.accesses import (
    has_independent_accesses,
    may_meet_later,
    references,
    shared_pairs,
)
from ngjit.passes.analysis.bounds.atoms import is_known_at, later
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.divergence import ACCESSES
from ngjit.passes.dead_code import erase
from ngjit.passes.scalar.forward_loads import forward_in
from ngjit.passes.scalar.loops import (
    has_moderate_bounds,
    inner_loops,
    innermost_first,
    is_arithmetic,
    outermost_loops,
)
from ngjit.passes.settings import Settings

# Four chains keep a core's units busy, and their values still fit in its registers.
ROWS = 4
# A longer body has enough to overlap within itself.
MAX_OPERATIONS = 64
# Smaller nests do not repay the compile time.
MIN_TRIPS = 16


def run(module: ir.Module, settings: Settings) -> None:
    for outer in innermost_first(outermost_loops(module)):
        inner = _only_inner_loop(outer)
        if inner is not None and _is_worthwhile(outer, inner) and can_unroll_and_jam(outer, inner):
            with ir.InsertionPoint(outer), outer.location:
                _unroll_and_jam(outer, inner)


def _only_inner_loop(outer: ir.Operation) -> ir.Operation | None:
    """The inner loop, if the nest is two `for` loops that only load, compute and store."""
    loops = list(inner_loops(outer))
    if len(loops) != 1 or len(outer.results) or loops[0].parent != outer:
        return None
    inside = [op for op in walk(outer)[:-1] if op != loops[0]]
    are_plain = all(
        op.name in (*ACCESSES, "scf.if", "scf.yield") or is_arithmetic(op) for op in inside
    )
    are_counted = are_plain and has_moderate_bounds(outer) and has_moderate_bounds(loops[0])
    return loops[0] if are_counted and len(inside) <= MAX_OPERATIONS else None


def _is_worthwhile(outer: ir.Operation, inner: ir.Operation) -> bool:
    writes = [each for each in references(inner) if each.is_write]
    if not writes or min(map(prover().most_trips, (outer, inner))) < MIN_TRIPS:
        return False
    counter = body(outer).arguments[0]
    updates_in_place = all(counter not in list(values_in(each.position or 0)) for each in writes)
    has_chain = len(inner.results) or not has_independent_accesses(inner)
    return bool(updates_in_place or has_chain) and not has_independent_accesses(outer)


def can_unroll_and_jam(outer: ir.Operation, inner: ir.Operation) -> bool:
    """Jamming moves some accesses of later rows before earlier ones, which they must not meet."""
    pairs = shared_pairs(outer)
    if pairs is None or not all(is_known_at(index_of(v), outer) for v in list(inner.operands)[:3]):
        return False
    ops, column = children(body(outer)), atom(body(inner).arguments[0])
    middle = ops.index(inner)
    phase = {each: (at > middle) - (at < middle) for at, op in enumerate(ops) for each in walk(op)}
    for first, second in pairs:
        if phase[first.op] == phase[second.op] == 0:
            if may_meet_later(first, second, outer, [later(column, outer) + 1 - column]):
                return False
        elif phase[second.op] < phase[first.op] and may_meet_later(first, second, outer):
            return False
    return True


def _unroll_and_jam(outer: ir.Operation, inner: ir.Operation) -> None:
    """The original loop stays for the rows that are left over."""
    start, stop, step = map(index_of, list(outer.operands)[:3])
    assert isinstance(step, int)
    count, ops = ceil_div(greatest(stop, start) - start, step), children(body(outer))[:-1]
    bounds = [index_val(index_of(each)).value for each in list(inner.operands)[:3]]
    middle, counter = ops.index(inner), body(outer).arguments[0]
    for each in [outer] if has_independent_accesses(inner) else [outer, inner]:
        DEPENDENT.set(each)
    with counted_loop(count // ROWS) as group:
        rows = [
            {counter: index_val(start + (group * ROWS + at) * step).value} for at in range(ROWS)
        ]
        for row in rows:
            clone_into_place(ops[:middle], row)
        _emit_jammed(inner, bounds, rows)
        for row in rows:
            clone_into_place(ops[middle + 1 :], row)
    (groups,) = map(definer, group.terms)
    if is_multiple(count, ROWS):
        erase([outer])
    else:
        set_operands(outer, [index_val(start + count // ROWS * (ROWS * step)).value])
    DEPENDENT.set(groups)
    forward_in(groups)


def _emit_jammed(
    inner: ir.Operation, bounds: list[ir.Value], rows: list[dict[ir.Value, ir.Value]]
) -> None:
    initial = [row.get(each, each) for row in rows for each in list(inner.operands)[3:]]
    types = [each.type for each in initial]
    jammed = emit("scf.for", [*bounds, *initial], types, regions=1)
    if DEPENDENT.is_on(inner):
        DEPENDENT.set(jammed)
    column, *carried = new_block(jammed, [bounds[0].type, *types]).arguments
    *ops, end = children(body(inner))
    count = len(inner.results)
    with ir.InsertionPoint(body(jammed)):
        for at, row in enumerate(rows):
            own = slice(at * count, (at + 1) * count)
            row.update(zip(body(inner).arguments, [column, *carried[own]], strict=True))
            row.update(zip(inner.results, list(jammed.results)[own], strict=True))
            clone_into_place(ops, row)
        emit("scf.yield", [row.get(each, each) for row in rows for each in end.operands])
