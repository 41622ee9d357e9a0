"""Loads, stores and bitcasts that are sound under C's rule that memory has one type at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from ngjit.export import emitc
from ngjit.export.emitc import Place
from ngjit.export.names import INTERNAL_PREFIX
from ngjit.ir.operations import emit, walk
from ngjit.ir.types import integer_type


def mixes_types(module: ir.Module) -> bool:
    """Is some memory used as two types, neither of which is the byte?"""
    shared = {op.result.type.element_type for op in walk(module.operation, "memref.view")}
    return len(shared - {integer_type(8)}) > 1 or bool(
        walk(module.operation, "ng.retype", "ng.block")
    )


class Memory:
    """With `copies_items`, each access is a `memcpy`, which C compilers turn back into a move."""

    def __init__(self, module: ir.Module, copies_items: bool) -> None:
        self._module, self.copies_items = module, copies_items

    def load(self, base: ir.Value, index: ir.Value, type_: ir.Type) -> ir.Value:
        if not self.copies_items or type_.width == 8:
            return Place.item(base, index, type_).load()

        def read(base: ir.Value, index: ir.Value) -> list[ir.Value]:
            return [_read_bytes(_bytes_at(base, index, type_), type_)]

        return self._through(f"load_{type_}", read, [base, index], type_)[0]

    def store(self, base: ir.Value, index: ir.Value, value: ir.Value) -> None:
        type_ = value.type
        if not self.copies_items or type_.width == 8:
            Place.item(base, index, type_).store(value)
            return

        def write(base: ir.Value, index: ir.Value, value: ir.Value) -> list[ir.Value]:
            _copy(_bytes_at(base, index, type_), _address_of(value), type_)
            return []

        self._through(f"store_{type_}", write, [base, index, value])

    def bitcast(self, value: ir.Value, type_: ir.Type) -> ir.Value:
        def reread(value: ir.Value) -> list[ir.Value]:
            return [_read_bytes(_address_of(value), type_)]

        return self._through(f"{value.type}_as_{type_}", reread, [value], type_)[0]

    def _through(
        self,
        name: str,
        build: Callable[..., list[ir.Value]],
        arguments: Sequence[ir.Value],
        *results: ir.Type,
    ) -> list[ir.Value]:
        """Call a small function, which is defined at its first use."""
        name = INTERNAL_PREFIX + name
        if name not in ir.SymbolTable(self._module.operation):
            with ir.InsertionPoint.at_block_begin(self._module.body):
                types = [each.type for each in arguments]
                block = emitc.function(name, types, results, "static", "inline")
            with ir.InsertionPoint(block):
                emit("emitc.return", build(*block.arguments))
        return emitc.call(name, arguments, *results)


def _size_of(type_: ir.Type) -> ir.Value:
    return emitc.word(type_.width // 8)


def _bytes_at(base: ir.Value, index: ir.Value, type_: ir.Type) -> ir.Value:
    bytes_ = emitc.pointer(integer_type(8))

    def address(base: ir.Value, index: ir.Value, size: ir.Value) -> ir.Value:
        return emitc.advanced(emitc.cast(base, bytes_), emitc.operator("mul", index, size))

    return emitc.expression(address, [base, index, _size_of(type_)], bytes_)


def _address_of(value: ir.Value) -> ir.Value:
    return Place.holding(value).address()


def _copy(target: ir.Value, source: ir.Value, type_: ir.Type) -> None:
    emitc.call("memcpy", [target, source, _size_of(type_)])


def _read_bytes(source: ir.Value, type_: ir.Type) -> ir.Value:
    target = Place.variable(type_)
    _copy(target.address(), source, type_)
    return target.load()
