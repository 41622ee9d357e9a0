"""The contract between compiled programs and the runtime that calls them.

A program's object code defines one symbol:

    int32 ngjit_program(int64 *frame, char *scratch, int64 *words)

`words` holds one word for each parameter: a pointer, or a scalar's bits in the low end.
`scratch` is `Needs.shared_bytes` long. The frame belongs to one thread of one call. Its
first `FAILURE_WORDS` words receive the values for a failure's message. `HOLD_SLOTS` pairs follow,
each a held random generator, or 0, and its `bitgen_t`. The rest is the runtime's.
Status 0 is success, a positive status is the number of a failure, counted from 1, and a negative
one comes from the runtime. The program may import libc, libm, its signature's symbols and:

    int32 ngjit_parallel(frame, task, int64 *words, int64 count)
        Cover [0, count) with calls `int32 task(frame, scratch, words, int64 begin, int64 end)`,
        each with its thread's own frame and `Needs.thread_bytes` of scratch. Every index
        below a failing one is run; the lowest failure's status and values are returned.
    int32 ngjit_poll(frame)
        Cheap. Returns INTERRUPTED after Ctrl-C, on any thread of the call.
    int32 ngjit_host(frame, int64 callee, int64 *words)
        Run a host call, whose result words follow its operand words.
    int32 ngjit_hold(frame, int64 slot, PyObject *generator, int64 of_python)
        Take the generator's lock, which for one of Python's is the GIL, and fill the slot. Any
        service may empty any other slot.
    double ngjit_native_replay(routine, bitgen_t *generator, uint64 word)
        `routine(generator)`, but that its first `next_uint64` is `word`, which is already drawn.
    char *ngjit_reserve(frame, int64 site, int64 bytes)
        Room for a buffer of run-time size, or NULL. It lasts until this frame next asks for the
        same site, or the call ends.
"""

from __future__ import annotations

from ngjit.immutable import immutable

MAIN_FUNCTION = "main"  # in MLIR, with one argument per parameter
CLOSE_HEAP_FUNCTION = "heap_close"  # of the scratch; if there is one, the entry calls it last
SCHEDULED = "ngjit-scheduled"  # an LLVM attribute of each function whose loops need no more work
PROGRAM_SYMBOL = "ngjit_program"
PARALLEL_SYMBOL = "ngjit_parallel"
POLL_SYMBOL = "ngjit_poll"
HOST_SYMBOL = "ngjit_host"
HOLD_SYMBOL = "ngjit_hold"
SYMBOL_PREFIX = "ngjit_native_"  # so that LLVM takes none for a function that it knows
REPLAY_NAME = "replay"
RESERVE_SYMBOL = "ngjit_reserve"

FAILURE_WORDS = 8
HOLD_SLOTS = 8  # more generators than this take turns
SCRATCH_ALIGNMENT = 64  # a cache line, and the widest vector
INTERRUPTED = -1  # a signal handler or a host call raised; the runtime holds the exception
OUT_OF_MEMORY = -2


@immutable()
class Needs:
    """What a program asks of its caller, besides its parameters."""

    shared_bytes: int = 0
    thread_bytes: int = 0
    reserve_sites: int = 0
    is_parallel: bool = False
    is_brief: bool = False  # over sooner than releasing the GIL would pay for
    zeroed_results: int = 0  # a bit for each parameter that is a new array and must hold zeros


@immutable()
class Executable:
    """All that the disk cache keeps of a program."""

    object_files: tuple[bytes, ...]
    needs: Needs
