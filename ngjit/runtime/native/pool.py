"""The thread pool behind `ngjit_parallel`.

Each thread starts on its own share of the loop, so that a repeated loop finds its data in the same
core's cache, and then helps with the others' shares. Workers enter a loop through a gate, which
the caller shuts once no chunk is left. So it waits only for workers that came in, never for one
that the system has not yet run. All zeros is a pool with no threads, as after a fork.
"""

from __future__ import annotations

from ngjit.abi import FAILURE_WORDS, INTERRUPTED
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    INT,
    WORD_BYTES,
    Condition,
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
    repeat,
    spin_hint,
    stack,
    when,
)
from ngjit.runtime.native.layout import Call, Code, Frame
from ngjit.runtime.native.services import poll, release_gil

_THREAD_BITS = 8
MAX_THREADS = 1 << _THREAD_BITS
SPIN_NANOSECONDS = 200_000  # covers the Python between two calls; waking a sleeper takes ~50 µs
SPINS_PER_YIELD = 128  # a few microseconds, after which a thread that needs this core may have it
CHUNK_DIVISOR = 3  # a chunk is this fraction of what is left: few chunks, and small last ones
_LINE_WORDS = 16  # two cache lines, which CPUs fetch as a pair
_PTHREAD_WORDS = 8  # room for a mutex or a condition variable on every supported system

# The gate's word: the workers inside, whether it is open, and how many loops there have been.
_OPEN = 2 * MAX_THREADS
_INSIDE = _OPEN - 1
_LOOP = 2 * _OPEN
_NO_FAILURE = (1 << 63) - 1


class Worker(Struct):
    next = Inline()  # the rest of this thread's share is [next, end)
    end = Field()
    asleep = Inline(_LINE_WORDS - 2)
    mutex = Inline(_PTHREAD_WORDS)
    wake = Inline(_PTHREAD_WORDS)


class Pool(Struct):
    gate = Inline()
    call = Field()
    task = Field()
    arguments = Field()
    threads = Field()
    first_failure = Inline(_LINE_WORDS - 5)  # a chunk's first index, above its thread's number
    busy = Inline()
    started = Field(_LINE_WORDS - 1)
    workers = Inline(MAX_THREADS * Worker.words)  # the first stands for the caller

    def worker(self, thread: Word) -> Worker:
        return Worker(self.workers + thread * (Worker.words * WORD_BYTES))


POOL = Imported("ngjit_pool")


@native
def run_task(task: Word, frame: Word, arguments: Word, begin: Word, end: Word) -> Word:
    scratch = frame + Code(Call(Frame(frame).call).code).frame_bytes
    return task.call(frame, scratch, arguments, begin, end, returns=INT)


@native
def run_share(share: Word, thread: Word, address: Word) -> None:
    """Take chunks until none is left that comes before every failure."""
    pool, owner, frame = Pool(POOL.address), Worker(share), Frame(address)
    with repeat():
        begin = owner.next.load_atomic()
        leave_if(begin >= minimum(pool.first_failure.load_atomic() >> _THREAD_BITS, owner.end))
        end = begin + (owner.end - begin + (CHUNK_DIVISOR - 1)) // CHUNK_DIVISOR
        with when(owner.next.replace_atomic(begin, end)):
            status = Variable(run_task(pool.task, frame, pool.arguments, begin, end))
            with when(status.value == 0):
                status.value = poll(frame)
            with when(status.value != 0):
                frame.status = status.value
                place = (status.value < 0).choose(-1, begin)  # the runtime's own stop every thread
                pool.first_failure.update_atomic("min", place * MAX_THREADS + thread)


@native
def run_shares(thread: Word) -> None:
    pool = Pool(POOL.address)
    frame = Call(pool.call).frame(thread)
    frame.call = pool.call
    for turn in count_up(pool.threads):
        run_share(pool.worker((thread + turn) % pool.threads), thread, frame)


def _has_new_loop(gate: Word, last_loop: Word) -> Condition:
    return ((gate & _OPEN) != 0) & ((gate & -_LOOP) != last_loop)


@native
def sleep(thread: Word, last_loop: Word) -> None:
    pool = Pool(POOL.address)
    worker = pool.worker(thread)
    c.mutex_lock(worker.mutex)
    # Either the caller sees this flag or this thread sees the open gate.
    worker.asleep.update_atomic("xchg", 1)
    with when(_has_new_loop(pool.gate.load_atomic(), last_loop)):
        worker.asleep.update_atomic("xchg", 0)
    with repeat(lambda: worker.asleep.load_atomic() != 0):
        c.condition_wait(worker.wake, worker.mutex)
    c.mutex_unlock(worker.mutex)


@native
def work(thread: Word) -> None:
    pool = Pool(POOL.address)
    last_loop, bedtime = Variable(0), Variable(0)
    with repeat():
        for _ in count_up(SPINS_PER_YIELD):
            with when(_has_new_loop(pool.gate.load_atomic(), last_loop.value)):
                gate = pool.gate.update_atomic("add", 1)
                last_loop.value = gate & -_LOOP
                with when((gate & _OPEN) != 0), when(thread < pool.threads):
                    run_shares(thread)
                    bedtime.value = 0
                pool.gate.update_atomic("add", -1)
            spin_hint()
        now = c.nanoseconds()
        with when(bedtime.value == 0):
            bedtime.value = now + SPIN_NANOSECONDS
        with when(now >= bedtime.value):
            sleep(thread, last_loop.value)
            bedtime.value = 0
        with when(bedtime.value != 0):
            c.sched_yield()


@native
def rouse(thread: Word) -> None:
    """Start or wake a worker. If the system has no thread to give, the others do its share."""
    pool = Pool(POOL.address)
    worker = pool.worker(thread)
    with when(thread == pool.started + 1):
        c.mutex_init(worker.mutex, 0)
        c.condition_init(worker.wake, 0)
        with when(c.thread_create(stack(1), 0, work, thread) == 0):
            pool.started = thread
    with when(worker.asleep.load_atomic() != 0):
        c.mutex_lock(worker.mutex)
        worker.asleep.update_atomic("xchg", 0)
        c.mutex_unlock(worker.mutex)
        c.condition_signal(worker.wake)


@native
def wait_for_workers(frame: Word) -> None:
    with repeat():
        for _ in count_up(SPINS_PER_YIELD):
            leave_if((Pool(POOL.address).gate.load_atomic() & _INSIDE) == 0)
            spin_hint()
        poll(frame)
        c.sched_yield()


@native
def parallel(frame: Word, task: Word, arguments: Word, count: Word) -> Word:
    leave_if(count <= 0)
    pool, call = Pool(POOL.address), Call(Frame(frame).call)
    with when((frame == call.lanes) & (Code(call.code).host_calls != 0)):
        release_gil(call)
    threads = minimum(count, call.threads)
    with when(threads == 1):
        leave(run_task(task, frame, arguments, 0, count))
    with when(pool.busy.update_atomic("xchg", 1) != 0):
        leave(run_task(task, frame, arguments, 0, count))

    pool.call, pool.task, pool.arguments, pool.threads = call, task, arguments, threads
    pool.first_failure[0] = _NO_FAILURE
    for thread in count_up(threads):
        worker = pool.worker(thread)
        worker.next[0] = (count * thread + threads - 1) // threads
        worker.end = (count * (thread + 1) + threads - 1) // threads
    pool.gate.update_atomic("add", _LOOP + _OPEN)
    for thread in count_up(threads, 1):
        rouse(thread)
    run_shares(0)
    pool.gate.update_atomic("add", -_OPEN)
    wait_for_workers(frame)
    failure = pool.first_failure[0]
    pool.busy.update_atomic("xchg", 0)

    leave_if(call.interrupted[0] != 0, INTERRUPTED)
    leave_if(failure == _NO_FAILURE)
    failed = call.frame(failure & (MAX_THREADS - 1))
    c.memmove(Frame(frame).failure, failed.failure, FAILURE_WORDS * WORD_BYTES)
    return failed.status
