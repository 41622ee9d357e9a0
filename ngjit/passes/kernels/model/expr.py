"""The body of a kernel: a graph of scalar operations in which equal nodes are one object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mlir import ir

from ngjit.ir.analyses import current_analyses
from ngjit.ir.linear import Index, dot
from ngjit.ir.scalar import number_attribute
from ngjit.ir.strides import usual_distance
from ngjit.ir.types import integer_type

# The leaves, and their payloads. Any other node is an MLIR operation with its attributes.
OUTER = "outer"  # an SSA value from outside the kernel
CONSTANT = "constant"  # an attribute
POSITION = "position"  # an Affine, as an i64
LOAD = "load"  # an Access; an operand, if there is one, is added to the address
CALL = "call"  # a function's operation; its operands are the arguments, and it has no type
RESULT = "result"  # which result of its operand, a call


class Affine(NamedTuple):
    """`offset + sum(strides[axis] * i[axis])` at the point `i` of a loop nest."""

    offset: Index
    strides: tuple[Index, ...]

    @staticmethod
    def axis(axis: int, rank: int, stride: Index = 1, offset: Index = 0) -> Affine:
        return Affine(offset, tuple(stride if each == axis else 0 for each in range(rank)))

    @staticmethod
    def fixed(offset: Index, rank: int) -> Affine:
        return Affine(offset, (0,) * rank)

    def compose(self, axes: Sequence[Affine], rank: int) -> Affine:
        """This function in a nest of `rank` loops, in which each old axis is `axes[axis]`."""
        strides = tuple(
            dot(self.strides, (old.strides[new] for old in axes)) for new in range(rank)
        )
        return Affine(self.offset + dot(self.strides, (old.offset for old in axes)), strides)

    def plus(self, other: Affine, factor: Index = 1) -> Affine:
        strides = (a + factor * b for a, b in zip(self.strides, other.strides, strict=True))
        return Affine(self.offset + other.offset * factor, tuple(strides))

    def distance(self, axis: int) -> int:
        """How far apart the items along an axis usually are, for cost models."""
        return usual_distance(self.strides[axis])

    @property
    def axes(self) -> frozenset[int]:
        return frozenset(axis for axis, stride in enumerate(self.strides) if stride)


class Access(NamedTuple):
    """One item of a flat buffer at each point of a loop nest."""

    base: ir.Value
    at: Affine

    def compose(self, axes: Sequence[Affine], rank: int) -> Access:
        return Access(self.base, self.at.compose(axes, rank))


class Expr:
    """Made by `node`, so identity is equality. `axes` are the loops that it varies with."""

    __slots__ = ("axes", "name", "operands", "payload", "type")

    def __init__(self, name: str, operands: tuple[Expr, ...], type_: Any, payload: Any) -> None:
        self.name, self.operands, self.type, self.payload = name, operands, type_, payload
        own = payload.at.axes if name == LOAD else payload.axes if name == POSITION else frozenset()
        self.axes: frozenset[int] = own.union(*(operand.axes for operand in operands))


def node(name: str, operands: Iterable[Expr], type_: Any, payload: Any = ()) -> Expr:
    key = (name, tuple(operands), type_, payload)
    nodes: dict[Any, Expr] = current_analyses().interned
    found = nodes.get(key)
    if found is None:
        found = nodes[key] = Expr(*key)
    return found


def binary(name: str, left: Expr, right: Expr) -> Expr:
    return node(name, (left, right), left.type)


def number(value: float, type_: ir.Type) -> Expr:
    return node(CONSTANT, (), type_, number_attribute(value, type_))


def position(at: Affine) -> Expr:
    return node(POSITION, (), integer_type(64), at)


def invariant(index: Index, rank: int) -> Expr:
    """An i64 that no loop changes."""
    if isinstance(index, int):
        return number(index, integer_type(64))
    return position(Affine.fixed(index, rank))


def load(access: Access, displacement: Expr | None = None) -> Expr:
    operands = () if displacement is None else (displacement,)
    return node(LOAD, operands, access.base.type.element_type, access)


def call(callee: ir.Operation, arguments: Iterable[Expr]) -> list[Expr]:
    results = node(CALL, arguments, None, callee)
    types = callee.attributes["function_type"].value.results
    return [node(RESULT, (results,), type_, at) for at, type_ in enumerate(types)]


def postorder(roots: Iterable[Expr]) -> list[Expr]:
    """Each node once, after its operands. Bodies can be deeper than Python's stack."""
    done: dict[Expr, None] = {}
    stack = list(roots)[::-1]
    while stack:
        waiting = [operand for operand in stack[-1].operands if operand not in done]
        if waiting:
            stack += waiting[::-1]
        else:
            done[stack.pop()] = None
    return list(done)


def rewrite(roots: Iterable[Expr], change: Callable[[Expr], Expr]) -> Mapping[Expr, Expr]:
    """What each node becomes when `change` is applied to all of them, operands first."""
    new: dict[Expr, Expr] = {}
    for old in postorder(roots):
        operands = tuple(new[operand] for operand in old.operands)
        same = operands == old.operands
        new[old] = change(old if same else node(old.name, operands, old.type, old.payload))
    return new


def in_new_axes(axes: Sequence[Affine], rank: int) -> Callable[[Expr], Expr]:
    """The change for `rewrite` that moves a body to another loop nest."""

    def change(old: Expr) -> Expr:
        if old.name in (LOAD, POSITION):
            return node(old.name, old.operands, old.type, old.payload.compose(axes, rank))
        return old

    return change
