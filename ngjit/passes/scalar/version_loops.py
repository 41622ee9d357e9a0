"""Where run-time bounds decide whether a loop's checks pass, test them once, before the loop.

    for i in range(n):                       if n <= 1000:
        x[ng.index(i, 1000)] = 0       =>        for i in range(n): x[i] = 0
                                             else:
                                                 for i in range(n): x[ng.index(i, 1000)] = 0

The fallback is the loop as it was, so it fails where Python does, after the same writes. This
pass only proposes the test: `remove_checks` then proves what it can under it.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from ngjit.ir.attributes import FALLBACK
from ngjit.ir.control import Values, branch
from ngjit.ir.dialect import CALLS, CHECKED_ARITHMETIC, CHECKS, only_computes
from ngjit.ir.editing import clone, move_into_place, redirect, uses_of_results
from ngjit.ir.index import index_of, index_val
from ngjit.ir.linear import Index, atom, constant_part, terms_of, values_in, within
from ngjit.ir.operations import ancestors, body, definer, terminator, walk
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, scalar_type
from ngjit.passes.analysis.accesses import references
from ngjit.passes.analysis.aliasing import is_private
from ngjit.passes.analysis.bounds.atoms import is_available, is_known_at
from ngjit.passes.analysis.bounds.conditions import fitting, implied, is_word
from ngjit.passes.analysis.bounds.obligations import ways_to_pass
from ngjit.passes.analysis.bounds.prover import Prover, prover
from ngjit.passes.scalar.loops import inner_loops, outermost_loops
from ngjit.passes.scalar.remove_checks import remove_checks_in
from ngjit.passes.settings import Settings

# Sizes, offsets and limits are nearly always within this. If they are, a product of two cannot
# overflow, and a count up to one fits an int32.
SMALL = (1 << 31) - 1
# A loop is compiled twice, so it must be of moderate size. Each kernel costs about 15 ms.
MAX_OPERATIONS = 1500
MAX_KERNELS = 6


def run(module: ir.Module, settings: Settings) -> None:
    _version_all(outermost_loops(module))


def _version_all(loops: Iterable[ir.Operation]) -> None:
    for loop in loops:
        if not walk(loop, *CHECKS):
            continue
        small, tests = propose_tests(loop) if is_worth_copying(loop) else ([], [])
        if small or tests:
            _version(loop, small, tests)
            remove_checks_in(loop)
        _version_all(list(inner_loops(loop)))


def is_worth_copying(loop: ir.Operation) -> bool:
    """Beside a kernel a check costs nothing, unless it keeps the loop from the threads."""
    names = [op.name for op in walk(loop)]
    kernels = names.count("linalg.generic")
    if any(each in names for each in CALLS) or len(names) > MAX_OPERATIONS or kernels > MAX_KERNELS:
        return False
    if not kernels:
        return True
    written = [each for each in references(loop) if each.is_write]
    return not len(loop.results) and all(
        is_private(each.base, loop) or _moves_with(each.position or 0, loop) for each in written
    )


def _moves_with(position: Index, loop: ir.Operation) -> bool:
    return any(
        isinstance(each, ir.Value) and not is_available(each, loop) for each in values_in(position)
    )


def propose_tests(loop: ir.Operation) -> tuple[list[ir.Value], list[Index]]:
    """Values to test for being small, and then inequalities, under which some checks pass."""
    checks = [op for op in walk(loop, *CHECKS) if not _is_in_fallback(op)]
    limits = _unbounded_behind(_loop_limits(loop), loop)
    behind = {op: limits + _unbounded_behind(_tested(op), loop) for op in checks}
    hopeful = Prover(_smallness({each: None for values in behind.values() for each in values}))
    small: list[ir.Value] = []
    tests: dict[Index, int] = {}  # of two that differ by a constant, the stricter will do
    for check in checks:
        needed = _preconditions(check, loop, hopeful)
        small += [] if needed is None else behind[check]
        for each in needed or ():
            small += _unbounded(values_in(each), loop)
            slack = constant_part(each)
            tests[each - slack] = max(slack, tests.get(each - slack, slack))
    return list(dict.fromkeys(small)), [terms + slack for terms, slack in tests.items()]


def _preconditions(check: ir.Operation, loop: ir.Operation, hopeful: Prover) -> list[Index] | None:
    for goals in ways_to_pass(check):
        found = [hopeful.preconditions(each, hopeful.facts_at(check), loop) for each in goals]
        needed = [each for part in found for each in part or ()]
        if None not in found and all(_is_computable(each, loop) for each in needed):
            return needed
    return None


def _is_in_fallback(op: ir.Operation) -> bool:
    return any(FALLBACK.is_on(each) for each in ancestors(op))


def _smallness(values: Iterable[ir.Value]) -> list[Index]:
    return [fact for value in values for fact in within(atom(value), -SMALL, SMALL)]


def _is_computable(test: Index, loop: ir.Operation) -> bool:
    """Without overflow in any order of its terms, once its values are known to be small."""
    careful = Prover(_smallness(values_in(test)))
    parts = [constant_part(test), *(atom(key) * n for key, n in terms_of(test).items())]
    return all(careful.proves(fitting(each * len(parts)), careful.facts_at(loop)) for each in parts)


def _tested(check: ir.Operation) -> list[ir.Value]:
    return list(check.operands)[: 1 if check.name == "ng.check" else 2]


def _loop_limits(loop: ir.Operation) -> list[ir.Value]:
    """What the counters of this loop and of those inside it are compared with."""
    values = [each for op in walk(loop, "scf.for") for each in list(op.operands)[:2]]
    for op in walk(loop, "scf.while"):
        facts = implied(terminator(body(op)).operands[0])
        values += [each for fact in facts for each in values_in(fact)]
    return values


def _unbounded(values: Iterable[ir.Value], loop: ir.Operation) -> list[ir.Value]:
    facts = prover().facts_at(loop)
    return [each for each in values if not prover().proves(_smallness([each]), facts)]


def _unbounded_behind(values: list[ir.Value], loop: ir.Operation) -> list[ir.Value]:
    """The integers from before the loop that these are computed from, and that may be large."""
    seen: set[ir.Value] = set()
    found: list[ir.Value] = []
    while values:
        value = values.pop()
        if value in seen:
            continue
        seen.add(value)
        if is_word(value) and is_known_at(index_of(value), loop):
            found += values_in(index_of(value))
        elif _is_calculated(value) and not is_available(value, loop):
            values += definer(value).operands
    return _unbounded(dict.fromkeys(found), loop)


def _is_calculated(value: ir.Value) -> bool:
    name = definer(value).name
    return only_computes(name) or name in CHECKED_ARITHMETIC


def _all_hold(tests: list[Index]) -> Val:
    holds = constant(True, BOOL)
    for test in tests:
        slack = constant_part(test)
        terms = test - slack
        is_negated = isinstance(terms, int) or next(iter(terms.terms.values())) < 0
        holds &= index_val(-terms) >= slack if is_negated else index_val(terms) <= -slack
    return holds


def _version(loop: ir.Operation, small: list[ir.Value], tests: list[Index]) -> None:
    uses = uses_of_results(loop)

    def without_checks() -> Values:
        move_into_place([loop])
        return list(loop.results)

    def fallback() -> Values:
        copy = clone(loop)
        FALLBACK.set(copy)
        return list(copy.results)

    with ir.InsertionPoint(loop), loop.location:
        (holds,) = branch(
            _all_hold(_smallness(small)),
            [scalar_type(BOOL)],
            lambda: [_all_hold(tests).value],
            lambda: [constant(False, BOOL).value],
        )
        results = branch(Val(holds), [r.type for r in loop.results], without_checks, fallback)
    redirect(uses, results)
