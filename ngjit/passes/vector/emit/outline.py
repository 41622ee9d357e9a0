"""A kernel as a function of its buffers, offsets, sizes and scalars. Equal kernels share one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from mlir import ir

from ngjit.contract.abi import SCHEDULED
from ngjit.ir.index import emit_index
from ngjit.ir.linear import Index, atom, constant_part
from ngjit.ir.operations import body, emit, function, mark_for_llvm, mark_unaliased
from ngjit.ir.types import buffer_type, index_type, integer_type, is_half_type
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.kernels.model.expr import LOAD, OUTER, POSITION, Access, Affine, Expr, node
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.vector.emit.loops import LoopEmitter
from ngjit.passes.vector.schedule.loops import Schedule
from ngjit.target import Target


class Interface:
    """What a kernel takes from the code around it, numbered in order of first use."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.buffers = list(dict.fromkeys(each.base for each in kernel.accesses))
        self.scalars = [each.payload for each in kernel.nodes if each.name == OUTER]
        # Offsets that differ by a constant share a parameter, so that LLVM sees them as neighbours.
        self.indices: dict[Hashable, Index] = {}
        functions: list[tuple[Any, Affine]] = [*kernel.accesses]
        functions += [(POSITION, each.payload) for each in kernel.nodes if each.name == POSITION]
        for owner, at in functions:
            self.indices.setdefault(_family(owner, at.offset), at.offset)
        self.indices = {key: first for key, first in self.indices.items() if first != 0}
        sizes = [*kernel.extents, *(stride for _, at in functions for stride in at.strides)]
        self.indices |= {each: each for each in sizes if not isinstance(each, int)}

    def arguments(self) -> list[ir.Value]:
        buffers = [
            each
            if each.type == _any_size(each)
            else emit("memref.cast", [each], [_any_size(each)]).result
            for each in self.buffers
        ]
        scalars = [_bitcast(each, _passed_as(each)) for each in self.scalars]
        return [*buffers, *map(emit_index, self.indices.values()), *scalars]

    def types(self) -> list[ir.Type]:
        indices = [index_type()] * len(self.indices)
        return [*map(_any_size, self.buffers), *indices, *map(_passed_as, self.scalars)]

    def received(self, arguments: list[ir.Value]) -> list[ir.Value]:
        """The function's arguments, with each scalar in its own type again."""
        first = len(arguments) - len(self.scalars)
        types = (each.type for each in self.scalars)
        return [*arguments[:first], *map(_bitcast, arguments[first:], types)]

    def unaliased(self) -> tuple[bool, ...]:
        return tuple(
            not any(other != each and may_alias(each, other) for other in self.buffers)
            for each in self.buffers
        )

    def bound_to(self, parameters: list[Any]) -> Kernel:
        """The kernel, with `parameters` in place of what it takes."""
        names = dict(zip([*self.buffers, *self.indices, *self.scalars], parameters, strict=True))

        def passed(sizes: Iterable[Index]) -> tuple[Index, ...]:
            return tuple(each if isinstance(each, int) else atom(names[each]) for each in sizes)

        def relative(owner: Any, at: Affine) -> Affine:
            key = _family(owner, at.offset)
            offset = at.offset - self.indices[key] + atom(names[key]) if key in names else at.offset
            return Affine(offset, passed(at.strides))

        def move(access: Access) -> Access:
            return Access(names[access.base], relative(access.base, access.at))

        payloads: dict[str, Callable[[Any], Any]] = {
            LOAD: move,
            POSITION: lambda at: relative(POSITION, at),
            OUTER: names.__getitem__,
        }

        def change(old: Expr) -> Expr:
            new = payloads.get(old.name)
            return node(old.name, old.operands, old.type, new(old.payload)) if new else old

        return replace(self.kernel.rewritten(change, move), extents=passed(self.kernel.extents))

    def identity(self) -> Hashable:
        """Equal for two kernels that one function can serve."""
        types = tuple(self.types())
        kernel = self.bound_to(list(range(len(types))))
        return types, self.unaliased(), kernel.extents, kernel.reduced, kernel.stores, kernel.folds


def _family(owner: Any, offset: Index) -> Hashable:
    return owner, offset - constant_part(offset)


def _passed_as(scalar: ir.Value) -> ir.Type:
    """LLVM may pass a 16-bit float through a library function, which may be missing."""
    return integer_type(16) if is_half_type(scalar.type) else scalar.type


def _bitcast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else emit("arith.bitcast", [value], [type_]).result


def _any_size(buffer: ir.Value) -> ir.Type:
    return buffer_type(buffer.type.element_type)


def define_kernel(
    module: ir.Module,
    name: str,
    interface: Interface,
    schedule: Schedule,
    target: Target,
    is_brief: bool,
) -> ir.Operation:
    op = function(module, name, interface.types())
    flags = interface.unaliased()
    mark_unaliased(op, [*flags, *[False] * (len(body(op).arguments) - len(flags))])
    if not is_brief:  # LLVM takes longer over one large function than over its parts
        mark_for_llvm(op, "noinline", *[SCHEDULED] * bool(target.vector_bytes))
    with ir.InsertionPoint(body(op)):
        kernel = interface.bound_to(interface.received(list(body(op).arguments)))
        LoopEmitter(kernel, schedule, target).emit()
        emit("func.return")
    return op
