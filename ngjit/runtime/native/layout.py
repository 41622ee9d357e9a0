"""The runtime's own structs, which Python fills in or native functions pass to each other."""

from __future__ import annotations

from ngjit.contract.abi import FAILURE_WORDS, HOLD_SLOTS
from ngjit.runtime.native.builder import Condition, Field, Inline, Struct, Word
from ngjit.runtime.native.foreign import Object


class Cache(Object):
    """The slots of a `program.ProgramCache`, which CPython lays out in alphabetical order."""

    hits = Field()  # an array of one int64
    programs = Field()  # a list of `program.Program`, most recently used first


class Table(Struct):
    """A signature, as steps that work on an array of slots.

    The slots start as a copy of `initial_slots`, with the arguments first.
    """

    positional = Field()
    is_general = Field()  # it then stays behind older programs, so that a call keeps its bits
    keyword_count = Field()
    keywords = Field()
    slot_count = Field()
    initial_slots = Field()
    owned_slots = Field()  # the first and last-plus-one of those that hold a reference
    owned_slots_end = Field()
    result_slot = Field()
    raised_slot = Field()
    steps = Field()
    guards_end = Field()
    success_end = Field()
    failure_end = Field()  # the steps from `success_end` to here run only if the program fails


class Code(Struct):
    """A linked program and its needs."""

    function = Field()
    shared_bytes = Field()
    frame_bytes = Field()  # a `Frame` with its sites
    lane_bytes = Field()  # a frame and its thread's scratch
    reserve_sites = Field()
    is_parallel = Field()
    starts_with_gil = Field()
    host_calls = Field()
    make_exception = Field()


class HostEntry(Struct):
    """One host call: the native function that makes it, and what that function needs."""

    run = Field()
    function = Field()
    operand_count = Field()
    float_mask = Field()  # a bit for each operand, from the lowest, and then one for the result
    clause = Field()  # as in `signature.Caught`, or 0
    clause_slot = Field()


class Call(Struct):
    """What the threads of one call share."""

    code = Field()
    threads = Field()
    lanes = Field()  # a frame and scratch for each thread, the caller's first
    thread_state = Field()  # Python's, while the GIL is released; otherwise 0
    interrupted = Inline()
    first_failure = Inline()  # the lowest rank at which a parallel loop has failed, or 0
    next_signal_check = Field()
    needs_gil = Field()  # it makes host calls, or has drawn from one of Python's generators
    slots_used = Field()  # no later slot holds a generator
    locks = Inline(HOLD_SLOTS)  # for each slot, the lock that is held, or 0
    bit_generators = Inline(HOLD_SLOTS)  # and its bit generator, which is kept alive

    def frame(self, thread: Word) -> Frame:
        return Frame(self.lanes + thread * Code(self.code).lane_bytes)


class Frame(Struct):
    failure = Inline(FAILURE_WORDS)
    held = Inline(2 * HOLD_SLOTS)
    call = Field()
    rank = Field()  # of this thread's task in its parallel loop: negative, and lower if earlier
    status = Field()  # of this thread's failing task
    sites = Inline(0)  # a block, or 0, for each reserve site

    def is_after_failure(self) -> Condition:
        """Has an earlier part of the loop failed, so that Python would never have come here?"""
        return Call(self.call).first_failure.load_atomic() < self.rank
