"""Turn nests of independent scalar loops into kernels, which get fusion, tiles, vectors, threads.

    for i in range(1, n, 2):                 linalg.generic (i, j) over (n // 2, m)
        for j in range(m):             =>      b[2 * i + 1, j] = a[2 * i, j] + a[2 * i + 2, j]
            b[i, j] = a[i - 1, j] + a[i + 1, j]

A nest that carries values is raised if every order gives the same bits; see `reductions.py`.
A float sum is not, and stays for `choose_lanes`, which keeps its order.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mlir import ir

from ngjit.ir.control import Values, branch
from ngjit.ir.editing import replace_results
from ngjit.ir.index import at_most, ceil_div, greatest, has_varying_size, index_of, index_val, least
from ngjit.ir.linear import Index, atom, is_size
from ngjit.ir.operations import body, children, source_lines, terminator
from ngjit.ir.scalar import constant
from ngjit.ir.strides import strides_in
from ngjit.ir.types import BOOL
from ngjit.passes.analysis.accesses import (
    Reference,
    has_independent_accesses,
    meets_any,
    own_references,
)
from ngjit.passes.analysis.bounds.atoms import is_known_at
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.analysis.cost.duration import is_brief
from ngjit.passes.analysis.divergence import ACCESSES
from ngjit.passes.dead_code import erase
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import Access, Affine
from ngjit.passes.kernels.model.kernel import Kernel, Store
from ngjit.passes.kernels.model.reader import BodyReader
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.scalar.loops import inner_loops, is_arithmetic, outermost_loops
from ngjit.passes.scalar.reductions import Folds, is_item, read_folds, total
from ngjit.passes.settings import Settings

# A smaller kernel does not repay its call, and would keep the loop around it from the vectors.
MIN_POINTS = 32


def run(module: ir.Module, settings: Settings) -> None:
    _raise_outermost(outermost_loops(module), module)


def _raise_outermost(loops: Iterable[ir.Operation], module: ir.Module) -> None:
    for loop in loops:
        nest = read_nest(loop)
        if nest is None or not _is_worth_raising(nest):
            _raise_outermost(list(inner_loops(loop)), module)
            continue
        with ir.InsertionPoint(loop), loop.location:
            results = _emit(nest, module)
        replace_results(loop, results)
        erase([loop])


class PerfectNest(NamedTuple):
    loops: list[ir.Operation]
    kernel: Kernel  # with the stores, if there are any
    folds: Folds | None


def read_nest(outer: ir.Operation) -> PerfectNest | None:
    """The loop and all inside it as one kernel, if that computes the same."""
    loops = _perfect_nest(outer)
    if not loops or not all(_is_rectangular(each, outer) for each in loops):
        return None
    if not is_brief(outer) and not _is_one_sweep(loops):
        return None
    ops = [op for each in loops for op in children(body(each))[:-1] if op.name != "scf.for"]
    accesses = [own_references(op)[0] for op in ops if op.name in ACCESSES]
    writes = [each for each in accesses if each.is_write]
    if not (writes or len(outer.results)) or not _reads_come_first(accesses, loops[-1]):
        return None
    if any(_affine(each, loops) is None for each in writes):
        return None
    if not all(map(has_independent_accesses, loops)):
        return None
    reader = _read_body(loops, ops)
    stores = tuple(Store(_affine(each, loops), reader[each.op.operands[0]]) for each in writes)  # type: ignore[arg-type]
    kernel = Kernel(tuple(map(_extent, loops)), stores, lines=tuple(source_lines(outer.location)))
    if not all(len(at.axes) == len(loops) and is_item(value) for (_, at), value in stores):
        return None
    if not len(outer.results):
        return PerfectNest(loops, kernel, None)
    folds = read_folds([reader[each] for each in terminator(body(loops[-1])).operands], len(loops))
    return None if folds is None else PerfectNest(loops, kernel, folds)


def _perfect_nest(loop: ir.Operation) -> list[ir.Operation]:
    """Outer levels may load and compute before their one loop, and pass carried values through."""
    if loop.name != "scf.for":
        return []
    *ops, end = children(body(loop))
    inner = ops.pop() if ops and ops[-1].name == "scf.for" else None
    allowed = ACCESSES[:1] if inner else ACCESSES
    if not all(op.name in allowed or (is_arithmetic(op) and len(op.results) == 1) for op in ops):
        return []
    if inner is None:
        return [loop]
    carried = list(body(loop).arguments)[1:]
    passes_through = (
        list(inner.operands)[3:] == carried
        and list(end.operands) == list(inner.results)
        and all(len(list(each.uses)) == 1 for each in carried)
    )
    rest = _perfect_nest(inner) if passes_through else []
    return rest and [loop, *rest]


def _is_one_sweep(loops: list[ir.Operation]) -> bool:
    """Ctrl-C waits for a kernel, but no longer for this one than for any array operation."""
    extents = [index_of(each.operands[1]) - index_of(each.operands[0]) for each in loops]
    is_over_arrays = all(map(is_size, extents)) and any(map(has_varying_size, extents))
    return is_over_arrays and (len(loops) == 1 or not len(loops[0].results))


def _is_rectangular(loop: ir.Operation, outer: ir.Operation) -> bool:
    start, stop, step = map(index_of, list(loop.operands)[:3])
    return isinstance(step, int) and is_known_at(start, outer) and is_known_at(stop, outer)


def _extent(loop: ir.Operation) -> Index:
    start, stop, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    return least(greatest(ceil_div(stop - start, step), 0), prover().most_trips(loop))


def _reads_come_first(accesses: list[Reference], innermost: ir.Operation) -> bool:
    """A kernel loads everything at each point, and then stores in any order."""
    writes = [each for each in accesses if each.is_write]
    earlier: list[Reference] = []
    for each in accesses:
        if meets_any(each, earlier if each.op.parent == innermost else writes):
            return False
        earlier += [each] if each.is_write else []
    return True


def _counter(loop: ir.Operation, axis: int, rank: int) -> Affine:
    start, _, step = map(index_of, list(loop.operands)[:3])
    assert isinstance(step, int)
    return Affine.axis(axis, rank, step, start)


def _affine(access: Reference, loops: list[ir.Operation]) -> Access | None:
    rest, at = access.position or 0, Affine.fixed(0, len(loops))
    for axis, loop in enumerate(loops):
        stride = strides_in(rest).get(body(loop).arguments[0], 0)
        rest = rest - atom(body(loop).arguments[0]) * stride
        at = at.plus(_counter(loop, axis, len(loops)), stride)
    if not is_known_at(rest, loops[0]):
        return None
    return Access(access.base, at._replace(offset=at.offset + rest))


def _read_body(loops: list[ir.Operation], ops: list[ir.Operation]) -> BodyReader:
    known = {
        body(loop).arguments[0]: expr.position(_counter(loop, axis, len(loops)))
        for axis, loop in enumerate(loops)
    }
    carried = list(body(loops[-1]).arguments)[1:]
    known.update((each, total(at, each.type)) for at, each in enumerate(carried))
    reader = BodyReader(len(loops), known)
    for op in ops:
        access = _affine(own_references(op)[0], loops) if op.name == "memref.load" else None
        if access is not None:
            reader.known[op.result] = expr.load(access)
        elif op.name != "memref.store":
            reader.read(op)
    return reader


def _is_worth_raising(nest: PerfectNest) -> bool:
    """A fold down a column is better vectorised across the loop around it."""
    if nest.kernel.size() < MIN_POINTS:
        return False
    if nest.folds is None or nest.loops[0].parent.name != "scf.for":
        return True
    loads = [each for each in expr.postorder(nest.folds.items) if each.name == expr.LOAD]
    return all(each.payload.at.distance(-1) <= 1 for each in loads)


def _emit(nest: PerfectNest, module: ir.Module) -> Values:
    """An empty nest runs no kernel: its addresses were proved only for iterations that happen."""
    initial = list(nest.loops[0].operands)[3:]

    def run() -> Values:
        if nest.folds is not None:
            return nest.folds.emit(nest.kernel, initial, module)
        write_kernel(nest.kernel)
        return []

    ranges = [tuple(map(index_of, list(each.operands)[:2])) for each in nest.loops]
    doubtful = [(start, stop) for start, stop in ranges if not at_most(start + 1, stop)]
    if not doubtful:
        return run()
    has_points = constant(True, BOOL)
    for start, stop in doubtful:
        has_points &= index_val(start) < index_val(stop)
    return branch(has_points, [each.type for each in initial], run, lambda: initial)
