"""The native entry carries out each part of a signature."""

import collections
import ctypes
import resource
import sys
import tracemalloc
import types

import ml_dtypes
import numpy as np
import pytest
from runtime.by_hand import MISSED, Cache, X, Y, entry_of, function, is_array, new_words, program
from runtime.processes import mapped_bytes, needs_proc

from ngjit.contract import abi
from ngjit.contract import signature as sig
from ngjit.runtime.guards.reasons import describe
from ngjit.runtime.library import load_runtime, release_kept_blocks
from ngjit.runtime.native import blocks, layout

ARRAY = np.zeros((3, 1, 4))
READ_ONLY = np.broadcast_to(ARRAY, ARRAY.shape)
UNALIGNED = np.zeros(97, np.uint8)[1:].view(np.float64).reshape(3, 1, 4)
Point = collections.namedtuple("Point", "x")


class Secretive(list):
    def __getitem__(self, index):
        raise AssertionError("the built-in type looks items up")


def record(**fields):
    return types.SimpleNamespace(**fields)


# A guard, values that pass it, and values that fail it.
GUARDS = [
    (sig.Is(X, None), [None], [0]),
    (sig.Equals(X, 1000), [int("1000")], [1001, 1000.0, np.int64(1000)]),
    (sig.Equals(X, 1), [1], [True]),
    (sig.Equals(X, 0.0), [float("0")], [-0.0, 0, np.float64(0)]),
    (sig.Equals(X, np.nan), [float("nan")], [1.0]),
    (sig.Equals(X, 1 + 0j), [complex(1)], [complex(1, -0.0)]),
    (sig.Equals(X, np.float32(0)), [np.float32(0)], [np.float32(-0.0)]),
    (sig.Equals(X, ml_dtypes.bfloat16(0)), [ml_dtypes.bfloat16(0)], [ml_dtypes.bfloat16(-0.0)]),
    (sig.Equals(X, "same"), ["".join("same")], ["other", b"same"]),
    (sig.Equals(X, np.dtype("f4")), [np.dtype("f4")], [np.dtype(">f4"), "f4"]),
    (sig.Equals(X, (1, (0.0,))), [(1, (0.0,))], [(True, (0.0,)), (1, (-0.0,)), (1,), [1, (0.0,)]]),
    (sig.Equals(X, slice(1, None)), [slice(1, None)], [slice(1.0, None), slice(1, 2)]),
    (sig.HasType(X, int), [3], [True, 3.0]),
    (sig.HasLength(X, 2), [[1, 2], {1: 1, 2: 2}], [[1], 5]),
    (sig.HasKeys(X, ("a", 1)), [{"a": 0, 1: 0}], [{1: 0, "a": 0}, {"a": 0, True: 0}, {}, 5]),
    (
        sig.Is(sig.Item(X, "k"), None),
        [{"k": None}],
        [{}, [None], collections.defaultdict(type(None))],
    ),
    (sig.Is(sig.Item(X, -1), None), [[1, None], Point(None), Secretive([None])], [[], (), 5]),
    (sig.Is(sig.Item(X, 1), None), [(0, None), {1: None}], [[None], (None,)]),
    (sig.Is(sig.Attribute(X, "a"), None), [record(a=None)], [record(a=1), record()]),
    (
        sig.Absent(sig.Item(sig.Attribute(X, "a"), "k")),
        [record(), record(a={})],
        [record(a={"k": 0})],
    ),
    (sig.Satisfies(X, lambda x: 1 / x > 0), [1, np.float64(1)], [-1, 0, "text"]),
    (
        is_array(X, ARRAY),
        [ARRAY + 1, READ_ONLY, np.zeros((3, 4))[:, None], ARRAY.astype(np.dtype("f8", copy=True))],
        [
            *(ARRAY[:2], ARRAY[:, 0], ARRAY[::-1], np.asfortranarray(ARRAY), UNALIGNED),
            *(ARRAY.astype(">f8"), ARRAY.astype("i8"), np.ma.array(ARRAY), None),
        ],
    ),
    (is_array(X, ARRAY, writeable=True), [ARRAY], [READ_ONLY]),
    (is_array(X, ARRAY, writeable=False), [READ_ONLY], [ARRAY]),
    (is_array(X, UNALIGNED), [UNALIGNED], [ARRAY]),
]


@pytest.mark.parametrize(("guard", "passing", "failing"), GUARDS)
def test_guard(guard, passing, failing):
    f = function(guards=[guard])
    assert [f(value) for value in passing] == [None] * len(passing)
    assert [f(value) for value in failing] == [MISSED] * len(failing)
    cache = f.__self__
    for value in failing:
        assert cache.failing_check(load_runtime(True), cache.programs[0], (value,), {}) is guard
        assert str(describe(guard, (value,))).startswith("x")


@pytest.mark.parametrize("expected", [True, False])
def test_same_object(expected):
    f = function(arity=2, guards=[sig.SameObject(X, Y, expected)])
    assert (f(ARRAY, ARRAY) is None, f(ARRAY, ARRAY[:]) is None) == (expected, not expected)


def test_overlap_is_tested_to_the_byte():
    base = np.zeros(40, np.uint8)
    x, reversed_at = base[16:24].view(np.int16), lambda start: base[start : start + 5][::-2]
    arrays = [is_array(X, x), is_array(Y, reversed_at(0))]
    disjoint = function(arity=2, guards=[*arrays, sig.Disjoint(((X,),), ((Y,),))])
    apart = function(arity=2, guards=[*arrays, sig.Apart(X, Y, -2)])
    for start in range(35):
        y = reversed_at(start)
        assert (disjoint(x, y) is MISSED) == np.may_share_memory(x, y)
        assert (apart(x, y) is None) == (start == 10)


def test_only_a_written_array_must_be_apart_and_only_from_other_groups():
    sources = [sig.Argument(position, name) for position, name in enumerate("abcde")]
    a, b, c, d, e = sources
    rows = np.zeros((5, 4))
    guards = [*(is_array(each, rows[0]) for each in sources)]
    f = function(arity=5, guards=[*guards, sig.Disjoint(((a, b), (c,)), ((d,), (e,)))])
    for first in range(5):
        for second in range(first):
            arrays = list(rows)
            arrays[first] = arrays[second]
            assert (f(*arrays) is None) == ((second, first) in [(0, 1), (3, 4)])


def test_the_form_of_the_call_must_match():
    last = sig.Argument(2, "b")
    f = function(
        keywords=("a", "bb"), parameters=[sig.ObjectAt(last)], result=sig.ParameterObject(0)
    )
    assert f(0, a=1, bb=2) == 2
    assert f(0, **{"a": 1, "".join("bb"): 3}) == 3
    assert {f(0, bb=1, a=2), f(0, a=1), f(0, 1, 2), f(a=1, bb=2), f()} == {MISSED}


def test_interrupting_a_guard_is_no_miss():
    class Impatient:
        @property
        def a(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        function(guards=[sig.Is(sig.Attribute(X, "a"), None)])(Impatient())


def copy_real_part(frame, scratch, words):
    words[1][0] = words[0]


def copy_both_parts(frame, scratch, words):
    words[2][0], words[2][1] = words[0], words[1]


def copy_narrow_parts(frame, scratch, words):
    words[2][0] = words[0] + words[1] * (1 << 32)


@pytest.mark.parametrize(
    "value",
    [
        *(True, False, -1, -(2**63), 2.5, 1 - 2j, np.True_, np.int8(-3), np.uint64(2**64 - 1)),
        *(np.float16(1.5), np.float32(0.1), np.float64(0.1), ml_dtypes.bfloat16(3)),
        *(np.complex64(1 - 2j), np.complex128(3j)),
    ],
    ids=repr,
)
def test_scalars_go_in_and_come_out(value):
    kind = type(value)
    bodies = {
        complex: copy_both_parts,
        np.complex128: copy_both_parts,
        np.complex64: copy_narrow_parts,
    }
    parts = [sig.ScalarValue(X, kind, part) for part in range(1 + (kind in bodies))]
    f = function(
        bodies.get(kind, copy_real_part),
        guards=[sig.HasType(X, kind)],
        parameters=[*parts, sig.NewScalar(kind)],
        result=sig.ParameterObject(len(parts)),
    )
    assert (type(f(value)), f(value)) == (kind, value)


def test_an_int_beyond_64_bits_misses():
    f = function(guards=[sig.HasType(X, int)], parameters=[sig.ScalarValue(X, int)])
    assert (f(2**63 - 1), f(2**63)) == (None, MISSED)


def test_results_are_built_and_no_reference_is_lost():
    constant, argument, holder = object(), np.zeros(3), record(a={"k": object()})
    shared = sig.Rebuilt(
        lambda *parts: list(parts), (sig.ParameterObject(0), sig.Constant(constant))
    )
    found = sig.Item(sig.Attribute(Y, "a"), "k")
    f = function(
        arity=2,
        guards=[sig.HasType(found, object), is_array(X, argument)],
        parameters=[sig.ArrayData(X, 0), sig.NewArray(np.dtype("f4"), (2, 3), (4, 8))],
        result=sig.TupleOf((sig.ParameterObject(1), shared, shared)),
    )
    new, first, second = f(argument, holder)
    assert (new.dtype, new.shape, new.flags.f_contiguous, new.flags.owndata) == (
        "f4",
        (2, 3),
        True,
        True,
    )
    assert first is second and first[0] is argument and first[1] is constant
    watched = [constant, argument, holder, holder.a, holder.a["k"], new.dtype, f.__self__]
    before = list(map(sys.getrefcount, watched))
    for _ in range(100):
        f(argument, holder), f(argument[1:], holder)
    assert list(map(sys.getrefcount, watched)) == before


def fail_second(frame, scratch, words):
    frame[0], frame[abi.FAILURE_WORDS - 1] = -5, 7
    return 2


def test_a_failure_is_made_from_its_words():
    f = function(fail_second, failures=[ValueError, lambda words: IndexError(words[0], words[-1])])
    with pytest.raises(IndexError, match=r"\(-5, 7\)") as caught:
        f(0)
    assert len(caught.traceback) == 1


def fail_if_negative(frame, scratch, words):
    words[1][0] = words[0] * 2
    return (words[0] < 0).choose(1, 0)


def test_only_a_failure_builds_the_result_for_failures():
    seen, doubled = [], sig.ParameterObject(1)
    f = function(
        fail_if_negative,
        parameters=[sig.ScalarValue(X, int), sig.NewScalar(int)],
        result=doubled,
        on_failure=sig.Rebuilt(seen.append, (doubled,)),
        failures=[IndexError],
    )
    with pytest.raises(IndexError):
        f(-3)
    assert (f(4), seen) == (8, [-6])


def test_the_last_program_used_is_tried_first():
    programs = [program(guards=[sig.Equals(X, n)], result=sig.Constant(n)) for n in range(4)]
    f = entry_of(*programs)
    assert [f(2), f(3), f(2), f(9)] == [2, 3, 2, MISSED]
    assert f.__self__.programs == [programs[n] for n in (2, 3, 0, 1)]
    assert f.__self__.hits[0] == 3


def test_cache_slots_lie_where_native_code_reads_them():
    cache = Cache()
    words = (ctypes.c_int64 * layout.Cache.words).from_address(id(cache))
    for name in ("hits", "programs"):
        assert words[vars(layout.Cache)[name].index] == id(getattr(cache, name))


def report_scratch(frame, scratch, words):
    words[0][0] = scratch


def reporting_scratch(size):
    result = sig.ParameterObject(0)
    return function(report_scratch, parameters=[new_words(1)], result=result, shared_bytes=size)


@needs_proc
def test_scratch_is_aligned_kept_shared_by_functions_and_freed_with_one():
    release_kept_blocks()
    size = 2 * blocks.KEPT_BYTES
    large, other, before = reporting_scratch(size), reporting_scratch(999), mapped_bytes()
    (address,) = {f(0)[0] for f in (large, other, large)}
    assert address % abi.SCRATCH_ALIGNMENT == 0
    assert size <= mapped_bytes() - before < 1.1 * size
    del large
    assert mapped_bytes() - before < 0.1 * size


@pytest.mark.parametrize("wish", [{"shared_bytes": 1 << 50}, {"parameters": [new_words(1 << 47)]}])
def test_an_impossible_allocation_raises_memory_error(wish):
    f = entry_of(program(guards=[sig.Equals(X, 0)], **wish), program())
    with pytest.raises(MemoryError):
        f(0)
    assert f(1) is None
    assert np._core.multiarray.get_handler_name() == "default_allocator"


def returning(new_array):
    return function(parameters=[new_array], result=sig.ParameterObject(0))


@pytest.mark.parametrize("count", [0, 1, 1000, blocks.LARGE_BYTES // 8])
def test_results_are_aligned_and_ordinary_arrays(count):
    f = returning(new_words(count))
    results = [f(0) for _ in range(8)]
    assert all(each.ctypes.data % 64 == 0 and each.base is None for each in results)
    assert len({each.ctypes.data for each in results}) == len(results)
    result = results.pop()
    assert result.flags == np.empty(count, np.int64).flags
    result[:] = np.arange(count)
    result.resize(3 * count, refcheck=False)
    np.testing.assert_array_equal(result, np.r_[np.arange(count), np.zeros(2 * count)])
    result.__setstate__(np.arange(5).__reduce__()[2])  # which frees the data, and allocates anew
    assert list(result) == list(range(5))


def test_tracemalloc_sees_results():
    f = returning(new_words(1 << 20))
    tracemalloc.start()
    try:
        f(0)
        now, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert now < 1 << 20 and peak >= 8 << 20


def test_an_array_of_objects_starts_empty():
    count = blocks.LARGE_BYTES // 8
    returning(new_words(count))(0).fill(1)
    assert set(returning(sig.NewArray(np.dtype(object), (count,), (8,)))(0)) == {None}


def test_a_large_result_that_was_dropped_is_reused_without_page_faults():
    release_kept_blocks()
    f = returning(new_words(5 << 20))  # past the size at which malloc always maps afresh

    def faults(calls):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(calls):
            result = f(0)  # the last result is alive during the call, as in most loops
            result[::512] = 1
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    assert faults(2) >= 40 > faults(20)


@needs_proc
def test_kept_blocks_are_bounded():
    release_kept_blocks()
    f = function(parameters=[new_words(blocks.KEPT_BYTES // 8 // 3)], result=sig.ParameterObject(0))
    before = mapped_bytes()
    results = [f(0) for _ in range(2 * blocks.KEPT_BLOCKS)]
    del results
    assert blocks.KEPT_BYTES // 2 < mapped_bytes() - before < blocks.KEPT_BYTES * 1.1
    release_kept_blocks()
    assert mapped_bytes() - before < blocks.KEPT_BYTES // 10
