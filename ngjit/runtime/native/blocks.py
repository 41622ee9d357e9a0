"""Aligned memory for results, scratch and run-time-sized buffers, with some freed blocks kept.

The kernel clears each fresh page at its first touch, which costs more than most kernels spend on
that page. Nothing here takes a lock, and `context` is there for NumPy's memory handlers.
"""

from __future__ import annotations

import mmap

from ngjit.contract.abi import SCRATCH_ALIGNMENT
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    WORD_BYTES,
    Field,
    Imported,
    Inline,
    Struct,
    Variable,
    Word,
    count_up,
    leave,
    leave_if,
    minimum,
    native,
    when,
)

LARGE_BYTES = 128 << 10  # below this, malloc reuses memory by itself
HUGE_PAGE_BYTES = 2 << 20
KEPT_BLOCKS = 16  # the results of a call or two; a power of two
KEPT_BYTES = 256 << 20  # the most that stays allocated for nobody
# Before a block lie what malloc gave and the capacity. posix_memalign is several times slower.
_HEADER_BYTES = 2 * WORD_BYTES
_OVERHEAD_BYTES = _HEADER_BYTES + SCRATCH_ALIGNMENT - 1
_SPARE_BITS = 3  # a kept block serves a request that is up to an eighth smaller


class Shelf(Struct):
    workspace = Inline()  # the scratch of an earlier call of any function, of any size
    total_bytes = Inline()
    turn = Field()  # which place is given up next; a lost update does no harm
    places = Inline(KEPT_BLOCKS)


SHELF = Imported("ngjit_shelf")


def capacity(block: Word) -> Word:
    return block[-1]


@native
def exchange_kept(place: Word, block: Word) -> Word:
    """Put a block, or 0, in a place on the shelf, and give what was there."""
    shelf = Shelf(SHELF.address)
    with when(block != 0):
        shelf.total_bytes.update_atomic("add", capacity(block))
    old = shelf.places.at(place).update_atomic("xchg", block)
    with when(old != 0):
        shelf.total_bytes.update_atomic("add", capacity(old) * -1)
    return old


@native
def discard(block: Word) -> None:
    with when(block != 0):
        c.free(block[-2])


@native
def take_kept(size: Word) -> int:
    shelf = Shelf(SHELF.address)
    newest = shelf.turn + (KEPT_BLOCKS - 1)
    for age in count_up(KEPT_BLOCKS):  # the newest is likeliest to be in the CPU's cache
        place = (newest - age) & (KEPT_BLOCKS - 1)
        with when(shelf.places.at(place).load_atomic() != 0):
            block = exchange_kept(place, 0)  # only its holder may read a block's capacity
            with when(block != 0):
                spare = capacity(block) - size
                leave_if((spare >= 0) & (spare <= size >> _SPARE_BITS), block)
                discard(exchange_kept(place, block))
    return 0


@native
def allocate(context: Word, size: Word) -> Word:
    leave_if((size < 0) | (size + _OVERHEAD_BYTES < 0))
    with when(size >= LARGE_BYTES):
        kept = take_kept(size)
        leave_if(kept != 0, kept)
    room = Variable(c.malloc(size + _OVERHEAD_BYTES))
    with when(room.value == 0):
        release_kept()
        room.value = c.malloc(size + _OVERHEAD_BYTES)
        leave_if(room.value == 0)
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with when(size >= 2 * HUGE_PAGE_BYTES):
            c.madvise(room.value & -mmap.PAGESIZE, size, mmap.MADV_HUGEPAGE)
    return _block_in(room.value, size)


def _block_in(room: Word, size: Word) -> Word:
    block = (room + _OVERHEAD_BYTES) & -SCRATCH_ALIGNMENT
    block[-2], block[-1] = room, size
    return block


@native
def release(context: Word, block: Word, size: Word) -> None:
    leave_if(block == 0)
    with when((capacity(block) < LARGE_BYTES) | (capacity(block) > KEPT_BYTES)):
        leave(discard(block))
    shelf = Shelf(SHELF.address)
    turn = shelf.turn
    shelf.turn = turn + 1
    discard(exchange_kept(turn & (KEPT_BLOCKS - 1), block))
    for later in count_up(KEPT_BLOCKS, 1):  # oldest first
        leave_if(shelf.total_bytes.load_atomic() <= KEPT_BYTES)
        discard(exchange_kept((turn + later) & (KEPT_BLOCKS - 1), 0))


@native
def release_kept() -> None:
    discard(Shelf(SHELF.address).workspace.update_atomic("xchg", 0))
    for place in count_up(KEPT_BLOCKS):
        discard(exchange_kept(place, 0))


@native
def take_workspace(size: Word) -> Word:
    """The kept workspace if it is large enough and no other call has it, or else a new one."""
    kept = Shelf(SHELF.address).workspace.update_atomic("xchg", 0)
    with when(kept != 0):
        leave_if(capacity(kept) >= size, kept)
        discard(kept)
    return allocate(0, size)


@native
def keep_workspace(block: Word) -> None:
    other = Shelf(SHELF.address).workspace.update_atomic("xchg", block)
    with when(other != 0):  # calls have overlapped, and may again
        release(0, other, 0)


@native
def allocate_zeroed(context: Word, count: Word, itemsize: Word) -> Word:
    """Never a kept block, which would have to be filled."""
    size = count * itemsize
    leave_if((size < 0) | (size + _OVERHEAD_BYTES < 0))
    room = c.calloc(size + _OVERHEAD_BYTES, 1)
    leave_if(room == 0)
    return _block_in(room, size)


@native
def reallocate(context: Word, old: Word, size: Word) -> Word:
    new = allocate(0, size)
    with when((new != 0) & (old != 0)):
        c.memcpy(new, old, minimum(capacity(old), size))
        release(0, old, 0)
    return new
