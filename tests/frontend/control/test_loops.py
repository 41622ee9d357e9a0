import itertools
import linecache
import re

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit
from ngjit.frontend.control import loops
from ngjit.frontend.recording import graph
from ngjit.frontend.values import primitives
from ngjit.rules.common import dry_run

X = np.array([3.0, -1.0, 0.0, 2.5, 4.0, -7.0, 1.0])
A = np.arange(12.0).reshape(4, 3)


def traced(function, *arguments):
    return ngjit(function).lower(*arguments).ir("traced")


def test_range_with_any_run_time_bounds():
    def visit(start, stop, step):
        digest = 0
        for i in range(start, stop, step):
            digest = digest * 3 + i
        for i in range(stop, start, -2):
            digest = digest * 3 + i
        for i in reversed(range(start, stop, 3)):
            digest = digest * 3 + i
        return digest

    compiled = ngjit(visit)
    for bounds in itertools.product((-3, 0, 5), (-4, 0, 6), (-3, -1, 1, 2)):
        assert_same(compiled(*bounds), visit(*bounds))
    assert compiled.cache_info().currsize == 1
    with pytest.raises(ValueError, match="must not be zero"):
        compiled(0, 1, 0)


def iterators(x, a):
    out = np.zeros((6, 7))
    for i, item in enumerate(x):
        out[0, i] = item
    for i, (item, row) in enumerate(zip(reversed(x), a, strict=False), 1):
        out[1, i] = item * row.sum()
    for count, (i, j) in enumerate(np.ndindex(a.shape)):
        out[2, j] += a[i, j] * count
    for (i, j), item in np.ndenumerate(a):
        out[3, i] += item * j
    for i, j in itertools.product(range(3), range(6, 0, -2)):
        out[4, j] = out[4, j] * 2 + i
    for i in itertools.count(2):
        if x[i] < 0:
            break
        out[5, i] = 1
    for row in a:
        row *= 2
    for item in np.nditer(a.T[::-1]):
        out[5, 0] = out[5, 0] / 2 + item
    return out


def test_iterators():
    check(iterators, X, A)
    text = traced(iterators, X, A)
    assert (text.count("scf.for"), text.count("scf.while")) == (11, 1)


def test_iterators_work_outside_loops_too():
    def consume(x):
        pairs = enumerate(x)
        first = next(pairs)
        for i, item in pairs:  # noqa: B007
            if i == 3:
                break
        return first, item, next(pairs), list(zip(x[:2], "ab", strict=True)), list(reversed((1, 2)))

    check(consume, X)


def test_strict_zip_raises_after_the_common_items():
    def copy(x, y):
        for i, item in zip(range(9), x, strict=True):
            y[i] = item

    check(copy, X, np.zeros(9), raises=ValueError)


@pytest.mark.parametrize("limit", [2.0, 3.5, 9.0])
def test_break_continue_else_and_return(limit):
    def search(x, limit):
        skipped = 0
        for i in range(len(x)):
            if x[i] < 0:
                skipped += 1
                continue
            if x[i] > limit:
                break
        else:
            i = -1
        for j in range(len(x)):
            k = 0
            while k < j:
                if x[j] + x[k] > 2 * limit:
                    return i, skipped, j, k
                k += 1
        return i, skipped, -1, -1

    check(search, X, limit)


def test_while_true():
    def root(a):
        guess = a[0]
        while True:
            better = 0.5 * (guess + a[0] / guess)
            if abs(better - guess) < 1e-12:
                return better
            guess = better

    check(root, X)


@pytest.mark.parametrize("dtype", ["f4", "u1", "c16", "f2"])
def test_a_total_settles_to_numpy_s_type(dtype):
    def total(x):
        result = 0
        for i in range(len(x)):
            result += x[i]
        return result

    check(total, (np.abs(X) * 30).astype(dtype))


def test_the_first_iteration_sees_the_python_number():
    def first(x, u):
        out, level, previous = np.zeros((2, len(x))), 0.1, 0
        for i in range(len(x)):
            out[0, i], out[1, i] = level, previous - 1
            level, previous = level * 0.7 + x[i], u[i]
        return out

    check(first, X.astype("f4"), np.arange(7, dtype="u1"))


def test_variables_that_change_kind_in_the_first_iteration():
    def rows(a, n):
        total, previous, steps = 0, None, np.zeros(3)
        for i in range(n):
            total = total + a[i]
            if previous is not None:
                steps += a[i] * previous
            previous = a[i]
        return total, steps

    for n in (0, 4):
        check(rows, A, n)
    assert "scf.for" in traced(rows, A, 4)


@pytest.mark.parametrize("steps", [0, 3, 4])
def test_swapped_arrays_keep_their_identity(steps):
    def relax(old, new, steps):
        for _ in range(steps):
            new[1:-1] = 0.5 * (old[2:] + old[:-2])
            old, new = new, old
        old[0] = 99
        return old

    check(relax, X, np.ones(7), steps)


def test_fresh_arrays_alias_as_in_numpy():
    def recur(x, steps):
        older, old = x.copy(), x * 2
        for _ in range(steps):
            older, old = old, old + older
            alias = old
            alias[0] += 1
        return older, old

    check(recur, X, 5)


def test_a_carried_array_may_change_layout_and_length():
    def shrink(a, x, steps):
        for _ in range(steps):
            a = a + np.ones((3, 4))
            x = x[1:] - x[:-1]
        return a.sum(axis=0), x.sum(), len(x)

    for steps in (0, 3):
        check(shrink, A.T, X, steps)


def test_the_counter_after_a_loop_that_never_ran():
    def last(n):
        for i in range(n):  # noqa: B007
            pass
        return i

    check(last, 3)
    check(last, 0, raises=UnboundLocalError)


def test_a_closure_may_update_a_variable():
    def count(x):
        hits = 0

        def visit(item):
            nonlocal hits
            if item > 0:
                hits += 1

        for item in x:
            visit(item)
        return hits

    check(count, X)
    assert "scf.for" in traced(count, X)


def test_generators_in_built_in_folds_are_loops():
    def folds(x, n):
        return (
            sum(x[i] * x[j] for i in range(n) for j in range(i) if x[j] > 0),
            any(x[i] < 0 for i in range(100)),
            all(item > -9 for item in x),
            min(abs(x[i] - 2) for i in range(n)),
            max(sum(x[j] for j in range(i, n)) for i in range(n)),
        )

    compiled = check(folds, X, 6)
    assert_same(compiled(X, 4), folds(X, 4))
    assert compiled.cache_info().currsize == 1
    with pytest.raises(ValueError, match="empty"):
        compiled(X, 0)


def test_a_loop_stays_a_loop_and_carries_only_what_is_live():
    def scale(x):
        for i in range(len(x)):
            item = x[i]
            if item < 0:
                continue
            double = item * 2
            x[i] = double

    text = traced(scale, np.zeros(100_000))
    assert text.count("scf.for") == 1
    assert "iter_args" not in text
    assert "ng.index" not in text


def test_a_break_keeps_the_counter_s_bounds():
    def find(x):
        for i in range(1, len(x)):
            if x[i] < x[i - 1]:
                return i
        return -1

    assert "ng.index" not in traced(find, X)


def test_loops_that_need_python_unroll():
    def layers(x, weights, n):
        outputs, size = [], 1
        for i in range(len(weights)):
            x = x * weights[i]
        for i in range(n):
            outputs.append(x + i)
        while size < len(x):
            size *= 2
        for weight in weights:
            if weight[0] < 0:
                break
            x = x + weight
        return outputs, np.zeros(size), x

    check(layers, X, [X + 1, -X, X], 3)


def test_an_iterator_advanced_in_a_loop_unrolls_it():
    def draw(x):
        numbers = (k * k for k in range(100))
        for i in range(len(x)):
            x[i] = next(numbers)

    check(draw, X)


def test_unrolling_has_a_limit(monkeypatch, python_lists):
    def collect(x):
        items = []
        for i in range(100_000):
            items.append(x[0] * i)
        return items[-1]

    monkeypatch.setattr("ngjit.frontend.control.loops.MAX_UNROLLED_OPERATIONS", 200)
    with pytest.raises(UnsupportedError, match=r"unrolled, and passed 200.*list\.append") as caught:
        ngjit(collect)(X)
    assert caught.value.where.text == "items.append(x[0] * i)"


def test_numba_s_prange_is_range():
    class prange:  # as Numba defines it
        __module__ = "numba.misc.special"

        def __new__(cls, *bounds):
            return range(*bounds)

    def double(x, n):
        for i in prange(n):
            x[i] *= 2

    check(double, X, 5)
    assert "scf.for" in traced(double, X, 5)


def test_containers_and_maybe_unbound_variables_are_carried():
    def descend(x, steps):
        state = {"position": x, "speed": (0.0, x * 0)}
        if x[0] > 0:
            bonus = x * 2
        for _ in range(steps):
            norm, speed = state["speed"]
            bonus += 1
            state = {"position": state["position"] - speed, "speed": (norm + x[1], speed + bonus)}
        return state

    check(descend, X, 3)
    check(descend, -X, 3, raises=UnboundLocalError)
    assert "scf.for" in traced(descend, X, 3)


def test_counters_need_no_overflow_check_and_other_sums_keep_it():
    def counters(x, n):
        hits = weight = 0
        for i in range(len(x)):
            weight -= 1000 * i
            while hits < n and x[hits] > i:
                hits += 2
        return hits, weight

    def doubling(n):
        total = 1
        for _ in range(n):
            total += total
        return total

    def striding(n):
        total = 0
        for _ in range(n):
            total += 2**61
        return total

    assert not re.search("ng.check|_checked", ngjit(counters).lower(X, 5).ir("remove_checks"))
    check(counters, X, 5)
    for function, largest in ((doubling, 62), (striding, 3)):
        compiled = check(function, largest)
        with pytest.raises(OverflowError):
            compiled(largest + 1)


def test_lists_of_numbers_are_tables():
    def walk(moves, weights):
        x, y, cost = 0, 0.0, 0.0
        for i in range(1000):
            dx, dy = ((0, 1), (1, 0), (0, -1), (-1, 0.5))[moves[i % 7]]
            x, y, cost = x + dx, y + dy, cost + weights[i % 2] * b"ab"[-(i % 2)]
        return x, y, cost

    moves = np.array([0, 3, 1, 1, -2, 3, 0])
    assert "scf.for" in traced(walk, moves, [0.5, 2.0])
    check(walk, moves, [0.5, 2.0])
    check(walk, moves + 1, [0.5, 2.0], raises=IndexError)


def test_a_table_gives_way_to_a_constant():
    def extremes(a, n):
        total = 0.0
        for i in range(n):
            total += a.sum(axis=(1, 0)[i]).max()
        return total

    check(extremes, A, 2)


def bumped(x):
    x += 1
    return x


def test_an_array_of_a_comprehension_is_a_loop():
    def tabulate(x):
        return (
            np.array([[p - q for q in x] for p in x]),
            np.asarray([bumped(x[i : i + 3] * 2) for i in range(len(x) - 2)]),
            np.array([(item, i) for i, item in enumerate(x)]),
            max([item * item for item in x]),
        )

    def unrolled(x):
        return (
            np.array([bumped(x) for _ in range(17)]),
            np.array([3**k % 7 for k in range(50)]),
            np.array([i if i == 0 else x[i] for i in range(17)]),
        )

    x = np.arange(200.0) % 7
    check(tabulate, x)
    assert len(traced(tabulate, x).splitlines()) < 400
    check(unrolled, x[:17])


def test_deep_nests_trace_in_polynomial_time(monkeypatch):
    depth, file = 12, "<deep nest>"
    headers = [f"{' ' * at}for i{at} in range(2):\n" for at in range(1, depth + 1)]
    last = f"{' ' * depth} n += (lambda a, b: a > b)(x[i3], i9)\n"  # MAX_CALLS counts its traces
    lines = ["def nest(x):\n", " n = 0\n", *headers, last, " return n"]
    monkeypatch.setitem(linecache.cache, file, (0, None, lines, file))
    monkeypatch.setattr("ngjit.frontend.calls.functions.MAX_CALLS", 200)
    exec(compile("".join(lines), file, "exec"), namespace := {})
    assert ngjit(namespace["nest"])(X) == 2**depth // 2


def test_an_unrolled_loop_that_traces_nothing_has_a_limit(monkeypatch, python_lists):
    def collect():
        items = []
        for i in range(10**12):
            items.append(i)

    def nested():
        items = []
        for _ in range(900):
            for j in range(900):
                items.append(j)

    monkeypatch.setattr("ngjit.frontend.control.loops.MAX_UNROLLED_ITERATIONS", 1000)
    for function in (collect, nested):
        with pytest.raises(UnsupportedError, match="over 1,000 iterations"):
            ngjit(function)()


def test_a_range_that_is_too_long_to_unroll_is_refused_early_unless_it_may_break(
    monkeypatch, python_lists
):
    def collect(x):
        items = []
        for i in range(10**30):
            items.append(x + i)

    def search(x):
        items = []
        for i in range(10**12):
            items.append(i)
            if len(items) > 500:
                break
        return x + len(items)

    monkeypatch.setattr("ngjit.frontend.control.loops.MAX_UNROLLED_OPERATIONS", 500)
    with pytest.raises(UnsupportedError, match="over 100,000 iterations"):
        ngjit(collect)(X)
    check(search, X)


def test_the_greatest_of_nested_loops_is_found_inside_another_loop():
    def total(a):
        found = 0
        for step in range(20):
            found += max(a[i, j] * step for i in range(len(a)) for j in range(i + 1))
        return found

    check(total, np.arange(36.0).reshape(6, 6))


def test_powers_of_a_counter():
    def series(x):
        total = 0.0
        for i in range(len(x)):
            total += (
                x[i] * 2**-i + (-1) ** (i - 1) + pow(i, 10**6, 2**61 - 1) % 5 + round(i * 37, -1)
            )
        for exponent in range(-2, 3):
            total += 10**exponent
        return total

    check(series, X, ulps=4)


def test_nothing_follows_an_endless_count():
    def newton(x, tolerance):
        for steps in itertools.count():
            change = (x * x - 2) / (2 * x)
            x = x - change
            if np.abs(change).max() < tolerance:
                return x, steps
            if steps > 50:
                raise RuntimeError("no convergence")

    def first_large(x):
        for start in range(2):
            for i in itertools.count(start):
                if x[i] > 8:
                    return x[:2]
                if x[i] < 0:
                    break
        return x[1:3]

    check(newton, np.arange(1.0, 5.0), 1e-8)
    check(newton, np.arange(1.0, 5.0), 0.0, raises=RuntimeError)
    for last in (9.0, -1.0):
        check(first_large, np.array([-1.0, 1, 2, last]))


@pytest.fixture
def small_limits(monkeypatch, python_lists):
    monkeypatch.setattr(loops, "MAX_UNROLLED_OPERATIONS", 300)
    monkeypatch.setattr(graph, "MAX_TRACED_OPERATIONS", 400)
    monkeypatch.setattr(dry_run, "MIN_OPERATIONS", 10)


def test_little_is_built_of_a_trace_that_cannot_fit(small_limits, monkeypatch):
    def endless(x):
        rows, i = [], 1
        while i:
            rows.append(x * i if i % 2 else np.sin(x) - x.max())
            i += 1

    built, emit_map = [], primitives.emit_map
    monkeypatch.setattr(
        primitives, "emit_map", lambda *a, **k: built.append(1) or emit_map(*a, **k)
    )
    for function in (endless, lambda x: [x * i for i in range(30_000)]):
        built.clear()
        with pytest.raises(UnsupportedError, match=r"[34]00 operations"):
            ngjit(function)(np.ones(50))
        assert 0 < len(built) < 40


def test_a_loop_whose_later_iterations_trace_less_is_not_refused(small_limits):
    def staged(x):
        steps = [lambda v: v * 1.01 + 1] * 60 + [lambda v: v] * 2000
        for step in steps:
            x = step(x)
        return x

    def cut_short(x):
        weights, rows = [0.5] * 60, []
        try:
            for i in range(2000):
                rows.append(x * weights[i] + i)
        except IndexError:
            return rows[-1]

    check(staged, np.ones(50))
    check(cut_short, np.ones(50))
