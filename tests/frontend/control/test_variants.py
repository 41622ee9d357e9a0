"""Values whose type depends on the path taken: each use does what Python does for that type."""

import enum
import math

import numpy as np
import pytest
from oracle import assert_same, check, outcome
from passes.stages import after, loops_of

from ngjit import UnsupportedError, ngjit, ops
from ngjit.ir.operations import walk

STAMPS = 1_700_000_000_000_000_000 + np.array([77, 1, 30, 99, 2])
PIXELS = np.array([10, 200, 150, 0, 100], "u1")
SIGNED = np.array([1.5, -2.0, 0.0, 3.0, -0.5])


def variations(x):
    """Data of one signature that takes different paths."""
    return [x, x[::-1].copy(), np.zeros_like(x), np.full_like(x, x.max()), np.full_like(x, x.min())]


def agree(function, x, *others, **tolerance):
    compiled = ngjit(function)
    for data in variations(x):
        ours, theirs = data.copy(), data.copy()
        with np.errstate(all="ignore"):
            expected, expected_error = outcome(function, (theirs, *others))
        actual, error = outcome(compiled, (ours, *others))
        assert type(error) is type(expected_error), error
        assert_same([actual, ours], [expected, theirs], **tolerance)
    assert compiled.cache_info().misses == 1


def since_earliest(stamps):
    first = float("inf")
    for t in stamps:
        if t < first:
            first = t
    return stamps - first


def latest_position(stamps):
    best, at = -np.inf, -1
    for i in range(len(stamps)):
        if stamps[i] > best:
            best, at = stamps[i], i
    return at, best


def least_as_subscript(x):
    best = np.inf
    for v in x:
        best = min(best, v)
    return np.arange(300.0)[best]


def clipped_total(x):
    total = 0
    for v in x:
        total += min(v, 100)
    return total


def clamped_and_scaled(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        v = x[i]
        if v > 120:
            v = 120
        elif v < 5:
            v = 5
        out[i] = v * 3 / 7
    return out


def untouched_sentinel(x):
    best = 10**9
    for v in x:
        if 0 < v < best:
            best = v
    return best * 10


def sentinel_past_int64(x):
    best = 10**20
    for v in x:
        if v > 0 and v < best:
            best = v
    return best


def floored_sum(x):
    total = 0.0
    for v in x:
        total += max(v, 0.1)
    return total


def divides_by_a_python_zero(x):
    scale = 0.0
    for v in x:
        if v > 0:
            scale = v
    return 1.0 / scale


def powers_of_two(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = min(max(2 ** int(x[i]), 0.1), 16)
    return out, 2 ** int(x[0])


def first_positive(x):
    for i in range(len(x)):
        if x[i] > 0:
            return i


def uses_a_search(x):
    at = first_positive(x)
    return -1.0 if at is None else x[at] * 2


def forgets_the_none(x):
    x[1] = 7
    return first_positive(x[2:]) + 1


def pair_or_none(x):
    found = None
    for i in range(len(x)):
        if x[i] > 0 and (found is None or x[i] > found[1]):
            found = i, x[i]
    if found is None:
        return "nothing"
    at, value = found
    return at + value


def best_window(x):
    best, score = None, 0.0
    for i in range(len(x) - 1):
        window = x[i : i + 2] * 2
        if window.sum() > score:
            best, score = window, window.sum()
    return best


def rescaled(x):
    if x.max() > 1:
        x = x / 256
    return x + 1, x.dtype, x.max()


def array_or_scalar(x):
    offset = x[::-1] if x[0] > 0 else 0.5
    offset += 1
    return x + offset, np.ndim(offset), isinstance(offset, np.ndarray)


def status(x):
    state = "rising" if x[1] > x[0] else "flat" if x[1] == x[0] else "falling"
    weight = {"rising": 1, "flat": 0.5, "falling": None}[state]
    return state.upper() + "!", state in ("flat", "other"), len(state), weight


class Phase(enum.Enum):
    SOLID, LIQUID = 1, 2


def phase(x):
    found = Phase.SOLID if x[0] < 1 else Phase.LIQUID
    return found, found.value * x[1], found is Phase.SOLID


def chosen_function(x):
    function = np.negative if x[0] > 0 else abs
    return function(x)


def short_circuits(x):
    return x[0] or 1, x[0] and None, (x[0] > 0) + (x[1] > 0 or 2)


def counted_range(x):
    n = 0
    if x[0] > 0:
        n = x[1]
    return sum(i for i in range(n)), np.arange(300)[:n].sum()


def listed(x):
    return np.array([max(v, 1) for v in x]), np.array([min(v, 0.5) for v in x], "f4")


def listed_by_a_loop(x):
    return np.array([max(x[i % 5], 1) for i in range(40)])


def mixed_table(x):
    return [0, 0.5, np.float32(2), True][int(x[0]) % 4] * 3


def vectorized(x):
    return np.vectorize(lambda v: v / 3 if v > 0 else 0)(x)


def type_tests(x):
    v = max(x[0], 0)
    return type(v), isinstance(v, int), np.isscalar(v), hasattr(v, "dtype"), math.sqrt(v)


def raises_with_it(x):
    v = max(x[0], 1)
    if v > 1:
        raise ValueError(f"{v!r} is too large")
    return v


def iterates_over_either(x):
    items, total = x if x[0] > 0 else x.astype("f4") / 3, 0
    for v in items:
        total += v
    return total


@pytest.mark.parametrize("function", [since_earliest, latest_position, sentinel_past_int64])
def test_int64_items_keep_every_bit(function):
    agree(function, STAMPS)


@pytest.mark.parametrize("function", [least_as_subscript, clipped_total, counted_range])
@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_integers(function, dtype):
    agree(function, PIXELS.astype(dtype))


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
@pytest.mark.parametrize(
    "function", [clamped_and_scaled, untouched_sentinel, floored_sum, rescaled, listed]
)
def test_python_numbers_neither_wrap_nor_round_as_items_do(function, dtype):
    agree(function, PIXELS.astype(dtype))


@pytest.mark.parametrize(
    "function",
    [
        *(divides_by_a_python_zero, powers_of_two, first_positive, uses_a_search, forgets_the_none),
        *(pair_or_none, best_window, array_or_scalar, status, phase, chosen_function),
        *(short_circuits, listed_by_a_loop, mixed_table, vectorized, type_tests, raises_with_it),
        iterates_over_either,
    ],
)
def test_other_values(function):
    agree(function, SIGNED)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_a_loop_that_may_not_run_leaves_the_python_number(n):
    def total(x, n):
        s = 0
        for i in range(n):
            s += x[i]
        return s

    check(total, SIGNED.astype("f4"), n)


def test_types_that_take_turns_in_a_loop_on_data():
    def alternate(x):
        a, b = None, x[0]
        while x[1] < 1000:
            a, b = b, a
            x[1] += 7
        return a, b

    agree(alternate, SIGNED)


def test_a_negative_power_is_no_refusal_after_a_write():
    def shifted(x, k):
        x += 1
        return x * 10**-k

    for k in (2, 0, -2):
        check(shifted, np.arange(3), k, ulps=3, fallback=True)


def test_a_condition_on_arguments_still_gets_a_program_for_each_outcome():
    def maybe_narrow(x, k):
        return (x.astype("f4") if k > 0 else x) * 2

    compiled = check(maybe_narrow, SIGNED, 1)
    assert "scf.if" not in compiled.lower(SIGNED, 1).ir("traced")


def test_too_many_types_are_refused_before_anything_runs():
    def letter(x):
        x[1] = 99
        name = "z"
        for k, each in enumerate("abcdefghij"):
            if x[0] == k:
                name = each
        return name

    x = SIGNED.copy()
    with pytest.raises(UnsupportedError, match="more than 8"):
        ngjit(letter)(x)
    assert_same(x, SIGNED)


def test_a_use_that_needs_one_type_names_the_choices():
    def matched(x):
        match first_positive(x):
            case int():
                return 1
        return 0

    with pytest.raises(UnsupportedError, match=r"of type int or None|None or of type int"):
        ngjit(matched)(np.ones(100))


def test_map_gives_the_type_that_holds_every_arm():
    check(lambda x: ops.map(lambda v: v if v > 0 else 0, x), SIGNED.astype("f4"))


def float_total(x):
    total = 0
    for v in x:
        total = total * 0.5 + v * total + v
    return total


def clamped_copy(x):
    for i in range(len(x)):
        x[i] = min(max(x[i], 0), 1.0) * 2.0


def greatest(x):
    best = 0
    for v in x:
        best = max(best, v)
    return best


@pytest.mark.parametrize("function", [float_total, clamped_copy, greatest])
def test_arms_that_do_the_same_leave_no_branch(function):
    with after("traced", function, np.ones(1000)) as main:
        assert len(loops_of(main)) == 1 and not walk(main, "scf.if")


def test_a_total_from_zero_carries_nothing_but_itself():
    with after("canonicalize", float_total, np.ones(1000)) as main:
        assert len(loops_of(main)[0].results) == 1 and not walk(main, "arith.select")


@pytest.mark.parametrize("function", [greatest, latest_position])
def test_a_search_with_a_flag_for_its_type_is_still_a_kernel(function):
    x = np.random.default_rng(0).normal(size=100_000)
    with after("raise_to_kernels", function, x) as main:
        assert walk(main, "linalg.generic") and not loops_of(main)
    agree(function, x)
    agree(function, -abs(x))


def test_complex_scalars_are_ordered_as_numpy_s_scalars_are():
    check(lambda x: (x[0] < 0, max(x[0], 0), x < 0), np.array([complex(-1, np.nan)], "c8"))


def test_a_range_may_be_chosen():
    def stepped(x):
        steps = range(2) if x[0] > 0 else range(4, 0, -2)
        return sum(x[i] for i in steps)

    agree(stepped, SIGNED)


ROTATION, SYMMETRIC = np.array([[0.0, 1.0], [-1.0, 0.0]]), np.array([[2.0, 1.0], [1.0, 3.0]])


def spectrum(a):
    values, vectors = np.linalg.eig(a)
    return values * 2, vectors, np.linalg.eigvals(a)[0].real


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "c16"])
@pytest.mark.parametrize(
    "function",
    [
        spectrum,
        lambda a: np.roots(a.ravel()[::-1] - a[0, 0]),
        lambda a: np.roots(a[0] * 0),
        lambda a: (np.emath.sqrt(a), np.emath.log(a[1, 0]), np.emath.power(a + 5, a[1, 0])),
        lambda a: np.real_if_close(a + 1j * a[0, 0]),
    ],
)
def test_a_host_call_s_dtype_may_depend_on_the_data(function, dtype):
    compiled = ngjit(function)
    for a in (ROTATION.astype(dtype), SYMMETRIC.astype(dtype)):
        assert_same(compiled(a), function(a))
    assert compiled.cache_info().misses == 1


def test_a_type_that_trials_show_on_other_data_is_an_arm():
    from scipy import linalg

    def residual(a):
        return linalg.lstsq(a, a[:, 0] + np.arange(3))[1]

    for a in (np.arange(6.0).reshape(3, 2) ** 2, np.ones((3, 2))):
        check(residual, a)
