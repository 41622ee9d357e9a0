"""What the CPU and the system keep for each thread: float mode, signal mask and affinity.

A new thread inherits all three from the one that happens to start it, which suits no worker.
"""

from __future__ import annotations

import os
import signal

from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    INT,
    POINTER,
    WORD,
    WORD_BYTES,
    Word,
    intrinsic,
    is_x86,
    native,
    stack,
    when,
)

CPU_SET_WORDS = 128  # the 8,192 CPUs that Linux can have
_SIGNAL_SET_WORDS = 16  # glibc's `sigset_t`, which is the largest
_MXCSR_CONTROLS = 0xFFC0  # the bits below these only record past exceptions
# A thread raises these itself. If they were blocked, it would die with no word from `faulthandler`.
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


def spin_hint() -> None:
    """Tell the CPU that this loop is waiting for another core."""
    if is_x86():
        intrinsic("llvm.x86.sse2.pause")
    else:
        intrinsic("llvm.aarch64.hint", (1, INT))


def float_mode() -> Word:
    """How this thread rounds, and whether it flushes subnormal numbers to zero."""
    if not is_x86():
        return intrinsic("llvm.aarch64.get.fpcr", returns=WORD)
    register = stack(1)
    intrinsic("llvm.x86.sse.stmxcsr", (register, POINTER))
    return register.load_int() & _MXCSR_CONTROLS


def set_float_mode(mode: Word) -> None:
    with when(float_mode() != mode):  # writing the register stalls the CPU
        if is_x86():
            register = stack(1)
            register.store_int(mode)
            intrinsic("llvm.x86.sse.ldmxcsr", (register, POINTER))
        else:
            intrinsic("llvm.aarch64.set.fpcr", (mode, WORD))


@native
def start_thread(handle: Word, function: Word, argument: Word) -> Word:
    """`pthread_create`, for a thread that leaves the process's signals to the user's threads."""
    blocked, usual = stack(_SIGNAL_SET_WORDS), stack(_SIGNAL_SET_WORDS)
    c.fill_signal_set(blocked)
    for fault in _FAULTS:
        c.remove_signal(blocked, fault)
    c.set_signal_mask(signal.SIG_BLOCK, blocked, usual)
    error = c.thread_create(handle, 0, function, argument)
    c.set_signal_mask(signal.SIG_SETMASK, usual, 0)
    return error


@native
def follow_main_affinity(last_seen: Word) -> None:
    """Move to the main thread's CPUs if they are not the set at `last_seen`, and update that."""
    if not hasattr(os, "sched_getaffinity"):
        return
    cpus, size = stack(CPU_SET_WORDS), CPU_SET_WORDS * WORD_BYTES
    is_known = c.get_affinity(c.getpid(), size, cpus) == 0
    with when(is_known), when(c.memcmp(cpus, last_seen, size) != 0):
        c.set_affinity(0, size, cpus)
        c.memcpy(last_seen, cpus, size)
