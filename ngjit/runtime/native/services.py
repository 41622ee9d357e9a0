"""What a running program may ask for, threads apart: a look at signals, host calls, memory.

The GIL changes hands lazily. A host call takes it and keeps it, so that a loop of host calls pays
nothing for it; a parallel loop, or the next look at signals, lets it go.
"""

from __future__ import annotations

from ngjit.contract.abi import INTERRUPTED
from ngjit.contract.signature import MAX_SCALAR_OPERANDS
from ngjit.runtime.native import blocks
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    DOUBLE,
    Variable,
    Word,
    count_up,
    leave,
    leave_if,
    native,
    repeat,
    stack,
    when,
)
from ngjit.runtime.native.layout import Call, Code, Frame, HostEntry


def take_gil(call: Call) -> None:
    thread_state = call.thread_state
    with when(thread_state != 0):
        c.restore_thread(thread_state)
        call.thread_state = 0


def release_gil(call: Call) -> None:
    with when(call.thread_state == 0):
        call.thread_state = c.save_thread()


@native
def poll(frame: Word) -> Word:
    call = Call(Frame(frame).call)
    with when(frame == call.lanes):
        now, due = c.nanoseconds(), call.next_signal_check
        with when((now >= due) & (call.interrupted[0] == 0)):
            with when(due != 0):  # the first poll only starts the clock
                take_gil(call)
                call.interrupted.update_atomic("xchg", c.check_signals())
                release_gil(call)
            call.next_signal_check = c.nanoseconds() + Code(call.code).signal_interval
    must_stop = (call.interrupted.load_atomic() != 0) | Frame(frame).is_after_failure()
    return must_stop.choose(INTERRUPTED, 0)


@native
def reserve(frame: Word, site: Word, size: Word) -> Word:
    sites = Frame(frame).sites
    old = sites[site]
    with when(old != 0):
        leave_if((size >= 0) & (size <= blocks.capacity(old)), old)
        blocks.release(0, old, 0)
    # A power of two finds a kept block when sizes vary, and pages that are not touched are free.
    room = Variable(blocks.LARGE_BYTES)
    with repeat(lambda: (room.value < size) & (room.value < blocks.KEPT_BYTES)):
        room.value = room.value * 2
    is_rounded = (size >= blocks.LARGE_BYTES) & (size <= room.value)
    new = blocks.allocate(0, is_rounded.choose(room.value, size))
    sites[site] = new
    return new


@native
def host(frame: Word, callee: Word, words: Word) -> Word:
    call = Call(Frame(frame).call)
    take_gil(call)
    entry = HostEntry(Code(call.code).host_calls.at(callee * HostEntry.words))
    return entry.run.call(call, entry, words)


# The kinds of host call. Each leaves its exception set, for the entry to find.


@native
def call_with_address(call: Word, entry: Word, words: Word) -> int:
    address = stack(1)
    address[0] = c.box_int(words)
    leave_if(address[0] == 0, INTERRUPTED)
    result = c.vectorcall(HostEntry(entry).function, address, 1, 0)
    c.decref(address[0])
    leave_if(result == 0, INTERRUPTED)
    c.decref(result)
    return 0


@native
def call_with_scalars(call: Word, address: Word, words: Word) -> int:
    entry = HostEntry(address)
    is_given, count = entry.function != 0, entry.operand_count
    operands = is_given.choose(words, words.at(1))
    boxed = stack(MAX_SCALAR_OPERANDS)
    for index in count_up(count):
        is_float = (entry.float_mask >> index) & 1
        with when(is_float != 0):
            boxed[index] = c.box_float(operands[index])
        with when(is_float == 0):
            boxed[index] = c.box_int(operands[index])
    result = Variable(0)
    with when(c.pending_error() == 0):
        result.value = c.vectorcall(is_given.choose(entry.function, words[0]), boxed, count, 0)
    for index in count_up(count):
        c.decref(boxed[index])
    leave_if(result.value == 0, INTERRUPTED)
    with when(entry.float_mask >> count != 0):
        operands[count] = c.unbox_float(result.value)
    with when(entry.float_mask >> count == 0):
        operands[count] = c.unbox_int(result.value)
    c.decref(result.value)
    leave_if(c.pending_error() != 0, INTERRUPTED)
    return 0


@native
def next_double(address: Word, entry: Word, words: Word) -> int:
    call, capsule = Call(address), words[0]
    with when(capsule != call.capsule):
        call.bit_generator = c.capsule_pointer(capsule, c.capsule_name(capsule))
        with when(call.bit_generator == 0):
            leave(INTERRUPTED)
        call.capsule = capsule
    generator = c.BitGenerator(call.bit_generator)
    words[1] = generator.next_double.call(generator.state, returns=DOUBLE)
    return 0
