"""The thread pool behind `ngjit_parallel`.

A loop is cut into tickets, and each thread is dealt a share of them, so that a repeated loop finds
its data in the same core's cache. A thread claims tickets from its own share and then from the
others'. The caller waits only for tickets that have been claimed, so a worker that is asleep, or
that the system has not run, delays nobody. All zeros is a pool with no threads, as after a fork.
"""

from __future__ import annotations

from ngjit.contract.abi import FAILURE_WORDS, INTERRUPTED
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    INT,
    WORD_BYTES,
    Field,
    Imported,
    Inline,
    Struct,
    Variable,
    Word,
    count_up,
    fence,
    leave,
    leave_if,
    minimum,
    native,
    repeat,
    stack,
    when,
)
from ngjit.runtime.native.layout import Call, Code, Frame
from ngjit.runtime.native.services import let_go, poll, release_gil
from ngjit.runtime.native.thread_state import (
    CPU_SET_WORDS,
    float_mode,
    follow_main_affinity,
    set_float_mode,
    spin_hint,
    start_thread,
)

_THREAD_BITS = 8
MAX_THREADS = 1 << _THREAD_BITS
SPIN_NANOSECONDS = 200_000  # covers the Python between two calls; waking a sleeper takes ~50 µs
SPINS_PER_LOOK = 128  # a few microseconds between looks at the clock
TICKETS_PER_SHARE = 32  # threads finish within a few percent of each other
CLAIM_DIVISOR = 2  # a claim is this fraction of what is left: few claims, and small last ones
WAKE_FAN_OUT = 4  # a wake-up costs its sender microseconds, so workers pass them down a tree
_LINE_WORDS = 16  # two cache lines, which CPUs fetch as a pair
_UNSTARTED, _AWAKE, _ASLEEP, _DISMISSED = range(4)

# An offer is one word, so that a claim is valid whichever loop it lands in. From the low end:
_FIRST_TICKET, _END_TICKET, _THREADS, _LOOP_NUMBER = range(0, 64, 16)
_PART_MASK = (1 << 16) - 1


class Share(Struct):
    """All that a thread needs to start is in the one cache line that it watches."""

    offer = Inline()
    unfinished = Inline()  # tickets. Until this is 0, the fields below do not change.
    call = Field()
    task = Field()
    arguments = Field()
    count = Field()
    float_mode = Field()  # the caller's, so that no result depends on who computes it
    tickets = Field(_LINE_WORDS - 7)  # of the whole loop
    state = Inline()
    handle = Inline()  # the worker's `pthread_t`
    alarm = Field(_LINE_WORDS - 2)  # the lock that the worker sleeps on


class Pool(Struct):
    busy = Inline()
    loops = Field(_LINE_WORDS - 1)
    shares = Inline(MAX_THREADS * Share.words)  # the first is the caller's


POOL = Imported("ngjit_pool")


def _share(thread: Word) -> Share:
    return Share(Pool(POOL.address).shares + thread * (Share.words * WORD_BYTES))


def _part(offer: Word, position: int) -> Word:
    return (offer >> position) & _PART_MASK


def _rank(ticket: Word, thread: Word) -> Word:
    """Negative, lower for an earlier ticket, and ending in the number of the thread."""
    return (ticket - (_PART_MASK + 1)) * MAX_THREADS + thread


# Running tickets.


@native
def run_task(task: Word, frame: Word, arguments: Word, begin: Word, end: Word) -> Word:
    scratch = frame + Code(Call(Frame(frame).call).code).frame_bytes
    return task.call(frame, scratch, arguments, begin, end, returns=INT)


@native
def run_tickets(address: Word, thread: Word, first: Word, end: Word) -> None:
    share = Share(address)
    call = Call(share.call)
    frame = call.frame(thread)
    frame.call, frame.rank = call, _rank(first, thread)
    leave_if(frame.is_after_failure())
    set_float_mode(share.float_mode)
    indices = (ticket * share.count // share.tickets for ticket in (first, end))
    status = run_task(share.task, frame, share.arguments, *indices)
    with when(status != 0), when(~frame.is_after_failure()):
        frame.status = status
        ticket = (status == INTERRUPTED).choose(-1, first)  # Ctrl-C stops every thread
        call.first_failure.update_atomic("min", _rank(ticket, thread))


@native
def drain(address: Word, thread: Word) -> None:
    share, claimed = Share(address), Variable(0)
    with repeat():
        offer = share.offer.load_atomic()
        first = _part(offer, _FIRST_TICKET)
        left = _part(offer, _END_TICKET) - first
        # A late worker may meet a later loop, which has no frame for it.
        with when((left == 0) | (thread >= _part(offer, _THREADS))):
            with when(claimed.value != 0):
                share.unfinished.update_atomic("sub", claimed.value)
            leave()
        wanted = (left + (CLAIM_DIVISOR - 1)) // CLAIM_DIVISOR
        with when(share.offer.replace_atomic(offer, offer + wanted)):
            claimed.value += wanted
            run_tickets(share, thread, first, first + wanted)


@native
def take_part(thread: Word, threads: Word) -> None:
    first_helper = thread * WAKE_FAN_OUT + 1
    for helper in count_up(minimum(first_helper + WAKE_FAN_OUT, threads), first_helper):
        with when(_share(helper).state.load_atomic() != _AWAKE):
            rouse(helper)
    for turn in count_up(threads):
        drain(_share((thread + turn) % threads), thread)


# Workers.


@native
def rouse(thread: Word) -> None:
    """Start or wake a worker. If the system has no thread to give, the others do its share."""
    share = _share(thread)
    old_state = share.state.update_atomic("xchg", _AWAKE)
    with when(old_state == _ASLEEP):
        c.release_lock(share.alarm)
    with when(old_state == _UNSTARTED), when(start_thread(share.handle, work, thread) != 0):
        share.state.publish(_UNSTARTED)


@native
def sleep(address: Word, last_loop: Word) -> None:
    share = Share(address)
    leave_if(~share.state.replace_atomic(_AWAKE, _ASLEEP))
    # Either this thread sees the next loop's offer, or the one that rouses it sees it asleep.
    with when(_part(share.offer.load_atomic(), _LOOP_NUMBER) != last_loop):
        leave_if(share.state.replace_atomic(_ASLEEP, _AWAKE))
    c.acquire_lock(share.alarm, 1)


@native
def work(thread: Word) -> None:
    share = _share(thread)
    with when(share.alarm == 0):  # or a dismissed worker has left its own
        share.alarm = c.new_lock()
        leave_if(share.alarm == 0)
        c.acquire_lock(share.alarm, 1)
    last_loop, bedtime = Variable(-1), Variable(0)
    cpus = c.memset(stack(CPU_SET_WORDS), 0, CPU_SET_WORDS * WORD_BYTES)
    follow_main_affinity(cpus)
    with repeat():
        for _ in count_up(SPINS_PER_LOOK):
            offer = share.offer.load_atomic()
            with when(_part(offer, _LOOP_NUMBER) != last_loop.value):
                last_loop.value, bedtime.value = _part(offer, _LOOP_NUMBER), 0
                take_part(thread, _part(offer, _THREADS))
            spin_hint()
        leave_if(share.state.load_atomic() == _DISMISSED)
        now = c.nanoseconds()
        with when(bedtime.value != 0):
            c.sched_yield()  # a thread that needs this core may have it
        with when(bedtime.value == 0):
            bedtime.value = now + SPIN_NANOSECONDS
        with when(now >= bedtime.value):
            sleep(share, last_loop.value)
            follow_main_affinity(cpus)


@native
def dismiss_workers() -> None:
    """End every worker, unless a loop has them. The next loop starts new ones."""
    pool = Pool(POOL.address)
    leave_if(pool.busy.update_atomic("xchg", 1) != 0)
    for thread in count_up(MAX_THREADS, 1):  # in this order, whoever might rouse one has ended
        share = _share(thread)
        old_state = share.state.update_atomic("xchg", _DISMISSED)
        with when(old_state == _ASLEEP):
            c.release_lock(share.alarm)
        with when(old_state != _UNSTARTED):
            c.thread_join(share.handle[0], 0)
        share.state.publish(_UNSTARTED)
    pool.busy.publish(0)


# The caller.


def _deal(call: Call, task: Word, arguments: Word, count: Word, threads: Word) -> None:
    pool = Pool(POOL.address)
    pool.loops += 1
    tickets = minimum(count, threads * TICKETS_PER_SHARE)
    common = pool.loops * (1 << _LOOP_NUMBER) + threads * (1 << _THREADS)
    mode = float_mode()
    for turn in count_up(threads):
        thread = threads - turn - 1  # a worker's offer comes after those of the ones it rouses
        first, end = ((each * tickets + threads - 1) // threads for each in (thread, thread + 1))
        share = _share(thread)
        share.call, share.task, share.arguments = call, task, arguments
        share.float_mode = mode
        share.count, share.tickets, share.unfinished[0] = count, tickets, end - first
        share.offer.publish(common + end * (1 << _END_TICKET) + first)
    fence()


@native
def wait_for(address: Word, frame: Word) -> None:
    patient_until = Variable(0)
    with repeat():
        for _ in count_up(SPINS_PER_LOOK):
            leave_if(Share(address).unfinished.load_atomic() == 0)
            spin_hint()
        now = c.nanoseconds()
        with when(patient_until.value == 0):
            patient_until.value = now + SPIN_NANOSECONDS
        with when(now >= patient_until.value):  # no sooner: a busy machine keeps the core for ms
            poll(frame)
            c.sched_yield()


@native
def parallel(frame: Word, task: Word, arguments: Word, count: Word) -> Word:
    leave_if(count <= 0)
    pool, call = Pool(POOL.address), Call(Frame(frame).call)
    with when((frame == call.lanes) & (call.needs_gil != 0)):
        with when(call.thread_state == 0):
            let_go(call)
        release_gil(call)
    threads = minimum(count, call.threads)
    with when(threads == 1):
        leave(run_task(task, frame, arguments, 0, count))
    with when(pool.busy.update_atomic("xchg", 1) != 0):
        leave(run_task(task, frame, arguments, 0, count))

    _deal(call, task, arguments, count, threads)
    take_part(0, threads)
    poll(frame)
    for thread in count_up(threads):
        wait_for(_share(thread), frame)
    pool.busy.publish(0)

    leave_if(call.interrupted[0] != 0, INTERRUPTED)
    failure = call.first_failure[0]
    leave_if(failure == 0)
    call.first_failure[0] = 0
    failed = call.frame(failure & (MAX_THREADS - 1))
    c.memmove(Frame(frame).failure, failed.failure, FAILURE_WORDS * WORD_BYTES)
    return failed.status
