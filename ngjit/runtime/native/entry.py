"""The built-in functions through which Python calls compiled programs.

Each is `METH_FASTCALL | METH_KEYWORDS`, and its `self` is a function's `ProgramCache`.
"""

from __future__ import annotations

from ngjit.contract.abi import HOLD_SLOTS, OUT_OF_MEMORY
from ngjit.runtime.guards.steps import ERROR, FAILED, MISS, PROCEED, step
from ngjit.runtime.native import blocks
from ngjit.runtime.native import foreign as c
from ngjit.runtime.native.builder import (
    INT,
    WORD_BYTES,
    Condition,
    Imported,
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
from ngjit.runtime.native.layout import Cache, Call, Code, Frame, Table
from ngjit.runtime.native.services import let_go, release_gil, take_gil

THREAD_COUNT = Imported("ngjit_thread_count")
# The objects of `ngjit.error_state`.
ERROR_STATE = Imported("ngjit_error_state")
LAST_HARMLESS = Imported("ngjit_last_harmless")
IS_HARMLESS = Imported("ngjit_is_harmless")
RESTART = Imported("ngjit_restart")  # the class of that exception
# Objects and steps lie at multiples of 8, which leaves the low bits of an address for an outcome.
_OUTCOME_MASK = WORD_BYTES - 1


@native
def raise_failure(code: Word, status: Word, frame: Word) -> None:
    arguments = stack(2)
    arguments[0], arguments[1] = c.box_int(status), c.box_int(frame)
    with when(c.pending_error() == 0):
        exception = c.vectorcall(Code(code).make_exception, arguments, 2, 0)
        with when(exception != 0):
            c.set_error(c.Object(exception).type, exception)
            c.decref(exception)
    c.decref(arguments[0])
    c.decref(arguments[1])


@step
def run(slots: Word, address: Word, first_word: Word) -> Word:
    code = Code(address)
    threads = (code.is_parallel != 0).choose(THREAD_COUNT.address[0], 1)
    lanes_bytes = threads * code.lane_bytes
    lanes = blocks.take_workspace(lanes_bytes + code.shared_bytes)
    with when(lanes == 0):
        raise_failure(code, OUT_OF_MEMORY, 0)
        leave(ERROR)

    call = Call.on_stack()
    c.memset(call, 0, Call.words * WORD_BYTES)
    call.code, call.threads, call.lanes = code, threads, lanes
    call.needs_gil = code.host_calls
    Frame(lanes).call, Frame(lanes).rank = call, 0
    c.memset(Frame(lanes).held, 0, 2 * HOLD_SLOTS * WORD_BYTES)
    for site in count_up(code.reserve_sites):
        for thread in count_up(threads):
            call.frame(thread).sites[site] = 0

    with when(code.starts_with_gil == 0):
        release_gil(call)
    status = code.function.call(lanes, lanes + lanes_bytes, slots.at(first_word), returns=INT)
    take_gil(call)
    let_go(call)

    for site in count_up(code.reserve_sites):
        for thread in count_up(threads):
            blocks.release(0, call.frame(thread).sites[site], 0)
    has_failed = (status | call.interrupted[0]) != 0
    with when(has_failed), when(c.pending_error() == 0):
        raise_failure(code, status, lanes)
    blocks.keep_workspace(lanes)
    return has_failed.choose(FAILED, PROCEED)


def _table_of(program: Word) -> Table:
    return Table(c.Tuple(program).items[0] + c.BYTES_DATA_OFFSET)


def _is_miss(result: Word) -> Condition:
    return (result & _OUTCOME_MASK) == MISS


@native
def run_steps(slots: Word, begin: Word, end: Word) -> int:
    """PROCEED, or else the address of the step that stopped plus its outcome."""
    cursor = Variable(begin)
    with repeat(lambda: cursor.value < end):
        here = cursor.value
        outcome = here[0].call(slots, here)
        leave_if(outcome != PROCEED, here + outcome)
        cursor.value = here + here[1]
    return PROCEED


@native
def run_table(slots: Word, address: Word, if_fits: Word) -> int:
    table, is_test = Table(address), if_fits != 0
    stop = run_steps(slots, table.steps, is_test.choose(table.guards_end, table.success_end))
    with when(stop == PROCEED):
        result = is_test.choose(if_fits, slots[table.result_slot])
        c.incref(result)
        leave(result)
    leave_if(_is_miss(stop), stop)
    with when(c.pending_error() == RESTART.address):
        c.clear_error()
        leave(MISS)
    with when((stop & _OUTCOME_MASK) == FAILED):
        exception = stack(3)
        c.fetch_error(exception, exception.at(1), exception.at(2))
        c.normalise_error(exception, exception.at(1), exception.at(2))
        slots[table.raised_slot] = exception[1]
        with when(run_steps(slots, table.success_end, table.failure_end) != PROCEED):
            for part in range(3):  # a context manager's exit raised, and that takes its place
                c.decref(exception[part])
            leave(0)
        c.restore_error(exception[0], exception[1], exception[2])
    return 0


@native
def attempt(
    program: Word, arguments: Word, positional: Word, keywords: Word, if_fits: Word
) -> Word:
    """The program's result, 0 after an exception, or a miss.

    Unless `if_fits` is 0, only the guards are run, and that object stands for the result.
    """
    table = _table_of(program)
    leave_if(positional != table.positional, MISS)
    keyword_count = Variable(0)
    with when(keywords != 0):
        keyword_count.value = c.Sized(keywords).size
    leave_if(keyword_count.value != table.keyword_count, MISS)
    with when(keyword_count.value != 0):
        leave_if(c.compare(keywords, table.keywords, c.PY_EQ) != 1, MISS)

    slots = stack(table.slot_count)
    c.memcpy(slots, table.initial_slots, table.slot_count * WORD_BYTES)
    given = positional + keyword_count.value
    c.memcpy(slots, arguments, given * WORD_BYTES)
    result = run_table(slots, table, if_fits)
    for slot in count_up(table.owned_slots_end, table.owned_slots):
        c.decref(slots[slot])
    return result


@native
def check_error_state() -> Word:
    """A miss under `np.errstate(...="raise")`. Python is asked only about a state that is new."""
    found = stack(1)
    leave_if(c.context_value(ERROR_STATE, 0, found) != 0, ERROR)
    is_known = found[0] == c.List(LAST_HARMLESS.address).items[0]
    c.decref(found[0])
    leave_if(is_known, PROCEED)
    verdict = c.vectorcall(IS_HARMLESS, 0, 0, 0)
    leave_if(verdict == 0, ERROR)
    c.decref(verdict)
    return (verdict == c.TRUE.address).choose(PROCEED, MISS)


@native
def call_function(cache: Word, arguments: Word, positional: Word, keywords: Word) -> Word:
    """Run the first program whose guards hold, or else call `cache.miss`."""
    programs = c.List(Cache(cache).programs)
    state, index = check_error_state(), Variable(0)
    leave_if(state == ERROR)
    # Guards and programs can let other threads run, and those may change the list.
    with repeat(lambda: (state == PROCEED) & (index.value < programs.size)):
        place = index.value
        program = programs.items[place]
        c.incref(program)
        result = attempt(program, arguments, positional, keywords, 0)
        with when(~_is_miss(result)):
            c.Array(Cache(cache).hits).data[0] += 1
            items = programs.items
            may_move = (place > 0) & (place < programs.size) & (_table_of(program).is_general == 0)
            with when(may_move), when(items[place] == program):
                c.memmove(items.at(1), items, place * WORD_BYTES)
                items[0] = program
            c.decref(program)
            leave(result)
        c.decref(program)
        index.value = place + 1
    miss = c.get_attribute(cache, c.NAMES["miss"])
    leave_if(miss == 0)
    result = c.vectorcall(miss, arguments, positional, keywords)
    c.decref(miss)
    return result


@native
def call_program(cache: Word, arguments: Word, positional: Word, keywords: Word) -> Word:
    """`(program, *args, **kwargs)`: its result, or the cache itself if a guard fails."""
    result = attempt(arguments[0], arguments.at(1), positional - 1, keywords, 0)
    leave_if(~_is_miss(result), result)
    c.incref(cache)
    return cache


@native
def failing_step(cache: Word, arguments: Word, positional: Word, keywords: Word) -> Word:
    """`(program, *args, **kwargs)`: the address of the step that misses, or the cache if none does.

    The address is 0 if the arguments differ in number or keywords.
    """
    result = attempt(arguments[0], arguments.at(1), positional - 1, keywords, cache)
    leave_if(~_is_miss(result), result)
    return c.box_int(result - MISS)
