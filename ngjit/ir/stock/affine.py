"""Affine loops and accesses, written with `Index` sums of loop counters and parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from ngjit.ir.control import Values
from ngjit.ir.index import emit_index
from ngjit.ir.linear import Apply, Index, atom, constant_part, terms_of, values_in
from ngjit.ir.operations import definer, emit, new_block, segments
from ngjit.ir.types import index_type, lanes_of


def _affine_map(indices: Sequence[Index]) -> tuple[ir.Attribute, list[ir.Value]]:
    values = dict.fromkeys(value for index in indices for value in values_in(index))
    counters = [value for value in values if definer(value).name == "affine.for"]
    symbols = [value for value in values if value not in counters]
    leaves = {value: ir.AffineDimExpr.get(at) for at, value in enumerate(counters)}
    leaves |= {value: ir.AffineSymbolExpr.get(at) for at, value in enumerate(symbols)}

    def expression(index: Index) -> ir.AffineExpr:
        total = ir.AffineConstantExpr.get(0)
        for key, coefficient in terms_of(index).items():
            if isinstance(key, Apply) and key.name == "muli":
                term = expression(key.left) * expression(key.right)
            elif isinstance(key, Apply):
                assert key.name == "floordivsi"
                term = ir.AffineExpr.get_floor_div(expression(key.left), key.right)
            else:
                term = leaves[key]
            total = total + term * coefficient
        return total + constant_part(index)

    affine_map = ir.AffineMap.get(len(counters), len(symbols), list(map(expression, indices)))
    return ir.AffineMapAttr.get(affine_map), counters + symbols


def affine_for(
    starts: Sequence[Index],
    stops: Sequence[Index],
    step: int,
    initial: Values,
    body: Callable[[Index, Values], Values],
) -> Values:
    """`for i in range(max(starts), min(stops), step): values = body(i, values)`."""
    lengths = [stop - start for start in starts for stop in stops]
    if any(isinstance(length, int) and length <= 0 for length in lengths):
        return initial
    if len(lengths) == 1 and isinstance(lengths[0], int) and lengths[0] <= step:
        return body(starts[0], initial)
    (lower, lower_operands), (upper, upper_operands) = _affine_map(starts), _affine_map(stops)
    types = [value.type for value in initial]
    op = emit(
        "affine.for",
        [*lower_operands, *upper_operands, *initial],
        types,
        regions=1,
        lowerBoundMap=lower,
        upperBoundMap=upper,
        step=ir.IntegerAttr.get(index_type(), step),
        operandSegmentSizes=segments(lower_operands, upper_operands, initial),
    )
    block = new_block(op, [index_type(), *types])
    with ir.InsertionPoint(block):
        emit("affine.yield", body(atom(block.arguments[0]), list(block.arguments)[1:]))
    return list(op.results)


def _is_affine(index: Index) -> bool:
    """Counters and parameters have the type `index`; what a body computes is an i64."""
    return all(value.type == index_type() for value in values_in(index))


def affine_load(base: ir.Value, position: Index, type_: ir.Type) -> ir.Value:
    """One item, or a vector of consecutive ones."""
    if not _is_affine(position):
        name = "vector.load" if lanes_of(type_) else "memref.load"
        return emit(name, [base, emit_index(position)], [type_]).result
    affine_map, operands = _affine_map([position])
    name = "affine.vector_load" if lanes_of(type_) else "affine.load"
    return emit(name, [base, *operands], [type_], map=affine_map).result


def affine_store(value: ir.Value, base: ir.Value, position: Index) -> None:
    affine_map, operands = _affine_map([position])
    name = "affine.vector_store" if lanes_of(value.type) else "affine.store"
    emit(name, [value, base, *operands], map=affine_map)
