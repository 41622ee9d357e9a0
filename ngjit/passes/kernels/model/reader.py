"""Reading scalar operations as expressions, and a `linalg.generic` as a `Kernel`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from mlir import ir

from ngjit.ir.attributes import REPORT, ROLE, TRIANGLE
from ngjit.ir.index import index_of, no_signed_wrap
from ngjit.ir.linear import Index, is_size
from ngjit.ir.operations import (
    body,
    children,
    definer,
    find_symbol,
    integer_attribute,
    source_lines,
)
from ngjit.ir.scalar import constant_of
from ngjit.ir.stock.linalg import initial_value, iterator_type
from ngjit.ir.types import index_type, integer_type
from ngjit.ir.view import read_view
from ngjit.passes.kernels.model import expr
from ngjit.passes.kernels.model.expr import (
    CONSTANT,
    LOAD,
    OUTER,
    POSITION,
    Access,
    Affine,
    Expr,
    node,
)
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.kernels.model.kernel import Kernel, Store


class BodyReader:
    """Gives each SSA value its expression. Positions and addresses become i64."""

    def __init__(self, rank: int, known: Mapping[ir.Value, Expr]) -> None:
        self.rank = rank
        self.known: dict[ir.Value, Expr] = dict(known)

    def __getitem__(self, value: ir.Value) -> Expr:
        if value not in self.known:
            self.known[value] = self._outside(value)
        return self.known[value]

    def _outside(self, value: ir.Value) -> Expr:
        number = constant_of(value)
        if value.type == index_type():
            return expr.invariant(index_of(value), self.rank)
        if number is not None:
            return node(CONSTANT, (), value.type, definer(value).attributes["value"])
        return node(OUTER, (), value.type, value)

    def read(self, op: ir.Operation) -> None:
        name = op.name
        if name == "func.call":
            callee = find_symbol(op, op.attributes["callee"].value)
            results = expr.call(callee, [self[operand] for operand in op.operands])
            self.known.update(zip(op.results, results, strict=True))
        elif name == "memref.load":
            self.known[op.result] = expr.load(*self.address(*op.operands))
        elif name == "arith.constant":
            self.known[op.result] = self._outside(op.result)
        elif name == "linalg.index":
            axis = Affine.axis(integer_attribute(op, "dim"), self.rank)
            self.known[op.result] = expr.position(axis)
        elif name == "arith.index_cast":
            self.known[op.result] = self[op.operands[0]]
        else:
            self.known[op.result] = self._operation(op)

    def _operation(self, op: ir.Operation) -> Expr:
        name, type_ = op.name, op.result.type
        operands = [self[operand] for operand in op.operands]
        if name in ("arith.cmpi", "arith.cmpf"):
            return node(name, operands, type_, (("predicate", op.attributes["predicate"]),))
        is_exact = type_ == index_type() or (
            name in ("arith.addi", "arith.subi", "arith.muli")
            and type_ == integer_type(64)
            and op.attributes["overflowFlags"] == no_signed_wrap()
        )
        result = node(name, operands, integer_type(64) if is_exact else type_)
        if is_exact:
            at, rest = _affine_part(result, self.rank, depth=1)
            if rest is None:
                return expr.position(at) if at.axes else expr.invariant(at.offset, self.rank)
        return result

    def address(self, buffer: ir.Value, index: ir.Value) -> tuple[Access, Expr | None]:
        """The part of an address that is affine in the loops, and the rest."""
        at, rest = _affine_part(self[index], self.rank)
        return Access(read_view(buffer).base, at), rest


def _affine_part(value: Expr, rank: int, depth: int = 8) -> tuple[Affine, Expr | None]:
    if value.name == POSITION:
        return value.payload, None
    if value.name in (CONSTANT, OUTER):
        offset = index_of(value.payload) if value.name == OUTER else int(value.payload.value)
        return Affine.fixed(offset, rank), None
    if depth and value.name in ("arith.addi", "arith.subi", "arith.muli"):
        (left, rest), (right, other) = (_affine_part(x, rank, depth - 1) for x in value.operands)
        sides = ((left, rest, right, other), (right, other, left, rest))
        for at, remaining, factor, unknown in sides if value.name == "arith.muli" else ():
            if unknown is None and not factor.axes and is_size(factor.offset):
                times = expr.invariant(factor.offset, rank)
                scaled = Affine.fixed(0, rank).plus(at, factor.offset)
                return scaled, remaining and expr.binary(value.name, remaining, times)
        if value.name == "arith.addi":
            both = expr.binary(value.name, rest, other) if rest and other else rest or other
            return left.plus(right), both
        if value.name == "arith.subi" and other is None:
            return left.plus(right, -1), rest
    return Affine.fixed(0, rank), value


def simplified(kernel: Kernel) -> Kernel:
    """The kernel as it would be read back: inlining can make a gather's address affine."""

    def change(old: Expr) -> Expr:
        if old.name == POSITION and not old.axes and isinstance(old.payload.offset, int):
            return expr.number(old.payload.offset, old.type)
        if old.name != LOAD or not old.operands:
            return old
        at, rest = _affine_part(old.operands[0], kernel.rank)
        return expr.load(Access(old.payload.base, old.payload.at.plus(at)), rest)

    kernel = kernel.squeezed()
    return kernel.rewritten(change) if any(change(e) is not e for e in kernel.nodes) else kernel


def read_function(function: ir.Operation, arguments: Sequence[Expr]) -> list[Expr]:
    """The results of a straight-line scalar function."""
    *ops, end = children(body(function))
    reader = BodyReader(0, dict(zip(body(function).arguments, arguments, strict=True)))
    for op in ops:
        reader.read(op)
    return [reader[value] for value in end.operands]


def read_accesses(op: ir.Operation) -> tuple[tuple[Index, ...], list[Access]]:
    """The extents of a generic's loops, and where each operand is at each point."""
    rank = len(op.attributes["iterator_types"])
    extents: list[Index] = [1] * rank
    accesses = []
    for operand, indexing in zip(op.operands, op.attributes["indexing_maps"], strict=True):
        view, strides = read_view(operand), list[Index]([0] * rank)
        for at, axis in enumerate(indexing.value.results):
            extents[axis.position], strides[axis.position] = view.shape[at], view.strides[at]
        accesses.append(Access(view.base, Affine(view.offset, tuple(strides))))
    return tuple(extents), accesses


def read_kernel(op: ir.Operation) -> Kernel:
    extents, accesses = read_accesses(op)
    reduction, inputs = iterator_type("reduction"), op.attributes["operandSegmentSizes"][0]
    kinds = op.attributes["iterator_types"]
    arguments = list(body(op).arguments)
    reader = BodyReader(len(extents), dict(zip(arguments, map(expr.load, accesses), strict=True)))
    *ops, end = children(body(op))
    for inner in ops:
        reader.read(inner)
    stores = []
    folded: dict[ir.Operation, dict[Access, Expr]] = defaultdict(dict)
    outputs = zip(list(op.operands)[inputs:], accesses[inputs:], end.operands, strict=True)
    for output, access, value in outputs:
        start = initial_value(output)
        if start is None:
            stores.append(Store(access, reader[value]))
        else:
            folded[definer(value)][access] = reader[start]
    folds = [_read_fold(step, initials, reader) for step, initials in folded.items()]
    return Kernel(
        extents,
        tuple(stores),
        tuple(folds),
        frozenset(axis for axis in range(len(extents)) if kinds[axis] == reduction),
        tuple(source_lines(op.location)),
        ROLE.get(op, ""),
        REPORT.get(op, -1),
        triangle=TRIANGLE.get(op),
    ).squeezed()


def _read_fold(step: ir.Operation, initials: dict[Access, Expr], reader: BodyReader) -> Fold:
    """`step` takes the totals, then the items, then what it captures."""
    count = len(initials)
    rest = tuple(reader[operand] for operand in list(step.operands)[count:])
    is_call = step.name == "func.call"
    combiner = find_symbol(step, step.attributes["callee"].value) if is_call else step.name
    return Fold(combiner, tuple(initials), tuple(initials.values()), rest[:count], rest[count:])
