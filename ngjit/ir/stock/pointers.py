"""Raw pointers and 64-bit words, for the edge between a program and its runtime."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from ngjit.ir.casts import from_word, to_word
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val, typed_constant
from ngjit.ir.types import buffer_type, dtype_of, index_type, integer_type

# MLIR passes a memref as one pointer only if its size is static. Nothing reads the size.
_ANY_SIZE = 1 << 48
_DESCRIPTOR = "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>"
_ALLOCATED, _ALIGNED = 0, 1
_DYNAMIC_INDEX = -(1 << 31)


def pointer_type() -> ir.Type:
    return ir.Type.parse("!llvm.ptr")


def bare_type(type_: ir.Type) -> ir.Type:
    """The one type that all buffers of an element type have from here on."""
    is_buffer = isinstance(type_, ir.MemRefType)
    return buffer_type(type_.element_type, _ANY_SIZE) if is_buffer else type_


def _reinterpreted(value: ir.Value, type_: ir.Type) -> ir.Value:
    return emit("builtin.unrealized_conversion_cast", [value], [type_]).result


def pointer_to(buffer: ir.Value) -> ir.Value:
    descriptor = _reinterpreted(buffer, ir.Type.parse(_DESCRIPTOR))
    return emit("llvm.extractvalue", [descriptor], [pointer_type()], position=[_ALIGNED]).result


def buffer_at(pointer: ir.Value, type_: ir.Type) -> ir.Value:
    descriptor = emit("llvm.mlir.zero", [], [ir.Type.parse(_DESCRIPTOR)]).result
    for field in (_ALLOCATED, _ALIGNED):
        fields = [descriptor, pointer]
        descriptor = emit("llvm.insertvalue", fields, [descriptor.type], position=[field]).result
    return _reinterpreted(descriptor, bare_type(type_))


def advanced(pointer: ir.Value, offset: ir.Value) -> ir.Value:
    """`pointer + offset` bytes."""
    return emit(
        "llvm.getelementptr",
        [pointer, offset],
        [pointer.type],
        elem_type=ir.TypeAttr.get(integer_type(8)),
        rawConstantIndices=ir.DenseI32ArrayAttr.get([_DYNAMIC_INDEX]),
    ).result


def stack_room(element: ir.Type, count: int) -> ir.Value:
    size = typed_constant(max(count, 1), integer_type(64))
    return emit("llvm.alloca", [size], [pointer_type()], elem_type=ir.TypeAttr.get(element)).result


def _word_at(words: ir.Value, position: int) -> ir.Value:
    return advanced(words, typed_constant(8 * position, integer_type(64)))


def store_words(values: Sequence[ir.Value], words: ir.Value) -> None:
    """A buffer becomes its address, and a scalar its bits."""
    for position, value in enumerate(values):
        if isinstance(value.type, ir.MemRefType):
            word = pointer_to(value)
        elif value.type == pointer_type():
            word = value
        elif value.type == index_type():
            word = emit("arith.index_cast", [value], [integer_type(64)]).result
        else:
            word = to_word(Val(value))
        emit("llvm.store", [word, _word_at(words, position)])


def load_word(words: ir.Value, position: int, type_: ir.Type) -> ir.Value:
    """What `store_words` left there."""
    place = _word_at(words, position)
    if isinstance(type_, ir.MemRefType):
        return buffer_at(emit("llvm.load", [place], [pointer_type()]).result, type_)
    word = emit("llvm.load", [place], [integer_type(64)]).result
    if type_ == index_type():
        return emit("arith.index_cast", [word], [type_]).result
    return from_word(word, dtype_of(type_)).value
