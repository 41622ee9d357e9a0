"""What a running program may ask for, threads apart: a look at signals, host calls, memory, locks.

The GIL changes hands lazily. A host call takes it and keeps it, so that a loop of host calls pays
nothing for it; a parallel loop, or the next look at signals, lets it go. So does the lock of a
random generator, which is let go before any Python code runs, and before waiting for another.
"""

from __future__ import annotations

from ngjit.contract.abi import INTERRUPTED
from ngjit.runtime.native import blocks
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    DOUBLE,
    Field,
    Operand,
    Struct,
    Variable,
    Word,
    count_up,
    leave,
    leave_if,
    native,
    native_double,
    repeat,
    stack,
    when,
)
from ngjit.runtime.native.layout import Call, Code, Frame, HostEntry

# How often a long call looks for Ctrl-C. Taking the GIL can cost 5 ms while other threads run.
SIGNAL_NANOSECONDS = 50_000_000
# A program that needs the GIL holds it until then, so it keeps to Python's own switch interval.
SIGNAL_NANOSECONDS_WITH_GIL = 5_000_000
# Locks are not fair: a thread that waits for one needs this long to wake up and take it.
HANDOVER_MICROSECONDS = 50


def take_gil(call: Call) -> None:
    thread_state = call.thread_state
    with when(thread_state != 0):
        c.restore_thread(thread_state)
        call.thread_state = 0


def release_gil(call: Call) -> None:
    with when(call.thread_state == 0):
        call.thread_state = c.save_thread()


def _call_method(name: str, *arguments: Operand) -> Word:
    """Its result, for a method that gives None or a bool; 0 after an exception."""
    packed = stack(len(arguments))
    for at, argument in enumerate(arguments):
        packed[at] = argument
    result = c.call_method(c.NAMES[name], packed, len(arguments), 0)
    c.decref(result)
    return result


@native
def empty_slot(address: Word, slot: Word) -> int:
    """With the GIL held. Gives 1 if there was a lock to release."""
    call = Call(address)
    Frame(call.lanes).held[slot * 2] = 0
    lock = call.locks[slot]
    leave_if(lock == 0)
    call.locks[slot] = 0
    exception = stack(3)  # an inner loop of a ufunc may have set one
    c.fetch_error(exception, exception.at(1), exception.at(2))
    _call_method("release", lock)
    c.restore_error(exception[0], exception[1], exception[2])
    c.decref(lock)
    c.decref(call.bit_generators[slot])
    return 1


@native
def let_go(address: Word) -> Word:
    """Of all generators, with the GIL held. Gives the number of locks that it released."""
    call, count = Call(address), Variable(0)
    slots = call.slots_used
    call.slots_used = 0
    for slot in count_up(slots):
        count.value += empty_slot(call, slot)
    return count.value


@native
def lock_generator(address: Word, slot: Word, owner: Word) -> int:
    call = Call(address)
    bit_generator = c.get_attribute(owner, c.NAMES["_bit_generator"])
    leave_if(bit_generator == 0, INTERRUPTED)
    capsule = c.get_attribute(bit_generator, c.NAMES["capsule"])
    lock, outcome = Variable(0), Variable(0)
    with when(capsule != 0):
        Frame(call.lanes).held[slot * 2 + 1] = c.capsule_pointer(capsule, c.capsule_name(capsule))
        c.decref(capsule)
    with when(c.pending_error() == 0):
        lock.value = c.get_attribute(bit_generator, c.NAMES["lock"])
    with when(lock.value != 0):
        outcome.value = _call_method("acquire", lock.value, c.FALSE)
    with when(outcome.value == c.FALSE.address):
        let_go(call)  # its holder may be waiting for one of these
        outcome.value = _call_method("acquire", lock.value)
    with when(outcome.value == 0):
        c.decref(lock.value)
        c.decref(bit_generator)
        leave(INTERRUPTED)
    call.locks[slot], call.bit_generators[slot] = lock.value, bit_generator
    return 0


@native
def hold(frame: Word, slot: Word, owner: Word, of_python: Word) -> int:
    call = Call(Frame(frame).call)
    had_no_gil = call.thread_state != 0
    take_gil(call)
    empty_slot(call, slot)
    with when(of_python != 0):
        call.needs_gil = 1
    with when(of_python == 0):
        leave_if(lock_generator(call, slot, owner) != 0, INTERRUPTED)
        with when(had_no_gil):
            release_gil(call)
    Frame(frame).held[slot * 2] = owner
    call.slots_used = (call.slots_used > slot).choose(call.slots_used, slot + 1)
    return 0


@native
def poll(frame: Word) -> Word:
    call = Call(Frame(frame).call)
    with when(frame == call.lanes):
        now, due = c.nanoseconds(), call.next_signal_check
        with when((now >= due) & (call.interrupted[0] == 0)):
            with when(due != 0):  # the first poll only starts the clock
                take_gil(call)
                had_locks = let_go(call)
                call.interrupted.update_atomic("xchg", c.check_signals())
                release_gil(call)
                with when(had_locks != 0):
                    c.sleep_microseconds(HANDOVER_MICROSECONDS)
            interval = (call.needs_gil != 0).choose(SIGNAL_NANOSECONDS_WITH_GIL, SIGNAL_NANOSECONDS)
            call.next_signal_check = c.nanoseconds() + interval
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
    let_go(call)
    entry = HostEntry(Code(call.code).host_calls.at(callee * HostEntry.words))
    status = entry.run.call(call, entry, words)
    leave_if(entry.clause == 0, status)
    words[entry.clause_slot] = 0
    leave_if(status == 0, 0)
    words[entry.clause_slot] = clause_for_exception(entry.clause)
    return (words[entry.clause_slot] == 0).choose(INTERRUPTED, 0)


@native
def clause_for_exception(classify: Word) -> Word:
    """The exception is cleared, unless this gives 0."""
    exception = stack(3)
    c.fetch_error(exception, exception.at(1), exception.at(2))
    c.normalise_error(exception, exception.at(1), exception.at(2))
    result, clause = c.vectorcall(classify, exception.at(1), 1, 0), Variable(0)
    with when(result != 0):
        clause.value = c.unbox_int(result)
        c.decref(result)
        with when(clause.value == 0):
            c.restore_error(exception[0], exception[1], exception[2])
            leave(0)
    for part in range(3):
        c.decref(exception[part])
    return clause.value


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


# A bit generator that gives one word again, and then goes on as another does.


class BitGenerator(Struct):
    """NumPy's `bitgen_t`, whose functions each take `state`."""

    state = Field()
    next_uint64 = Field()
    next_uint32 = Field()
    next_double = Field()
    next_raw = Field()


class Replay(BitGenerator):
    original = Field()
    word = Field()
    is_spent = Field()


@native
def replayed_word(address: Word) -> Word:
    replay = Replay(address)
    with when(replay.is_spent == 0):
        replay.is_spent = 1
        leave(replay.word)
    original = BitGenerator(replay.original)
    return original.next_uint64.call(original.state)


@native_double
def replayed_double(address: Word) -> Word:
    original = BitGenerator(Replay(address).original)
    return original.next_double.call(original.state, returns=DOUBLE)


@native_double
def replay(routine: Word, original: Word, word: Word) -> Word:
    fields = Replay.on_stack()
    fields.state, fields.original, fields.word, fields.is_spent = fields, original, word, 0
    fields.next_uint64, fields.next_double = replayed_word, replayed_double
    return routine.call(fields, returns=DOUBLE)
