"""The heap: blocks of memory that can grow, which one call owns and frees when it ends.

A block is known by its address, an i64 that can be stored and carried like any other. A *pool*
stands for the blocks that the passes must take to be each other's aliases.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.operations import emit, producer
from ngjit.ir.scalar import Val, constant_of
from ngjit.ir.types import INT64, buffer_type, index_type, integer_type

WORD_BYTES = 8

# The flags of a block.
HOLDS_ADDRESSES = 1  # each block whose address it holds lives as long as it does
OWNED = 2  # its address is kept outside the heap, so it lives until the call ends

# The words before a block: its place in the heap's table, and its size shifted over its flags.
PLACE, SIZE = -2, -1
FLAG_BITS = 3

# The words of the heap's state. If HEIR is an address, the end of the call frees nothing, and
# leaves the first two words there.
TABLE, COUNT, ROOM, BYTES, HEIR = range(5)
SURVIVED = 5  # the bytes that were left by the last collection after a call
STATE_WORDS = 8


def words_type() -> ir.Type:
    return buffer_type(integer_type(64))


def new_pool() -> ir.Value:
    return emit("ng.pool", [], [words_type()]).result


def resize(pool: ir.Value, address: Val, size: Val, flags: int = 0) -> Val:
    """The address of a block of `size` bytes, which takes over from the one at `address`, or 0."""
    operands = [pool, address.value, size.value]
    return Val(emit("ng.resize", operands, [integer_type(64)], flags=flags).result, INT64)


def block_at(pool: ir.Value, address: Val, type_: ir.Type | None = None) -> ir.Value:
    """A block as a flat buffer, by default of words. It is valid until the block is resized."""
    return emit("ng.block", [pool, address.value], [type_ or words_type()]).result


def keep(pool: ir.Value, buffer: ir.Value) -> Val:
    """Make any buffer a block of the pool, and give its address."""
    return Val(emit("ng.keep", [pool, buffer], [integer_type(64)]).result, INT64)


def address_of(buffer: ir.Value) -> Val:
    address = emit("memref.extract_aligned_pointer_as_index", [buffer], [index_type()])
    return Val(emit("arith.index_cast", [address.result], [integer_type(64)]).result, INT64)


def makes_block(op: ir.Operation | None) -> bool:
    return op is not None and op.name == "ng.resize" and constant_of(op.operands[1]) == 0


def pool_of(buffer: ir.Value) -> ir.Value | None:
    op = producer(buffer)
    return op.operands[0] if op is not None and op.name == "ng.block" else None
