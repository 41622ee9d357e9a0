"""`except`, `else`, `finally` and `with` around exceptions that are raised at run time."""

import contextlib
import math
import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import check, check_fresh

from ngjit import UnsupportedError, ngjit, ops

X = np.array([3.0, 0.0, -2.0, np.nan, 5.0, np.inf])
K = np.array([1, 7, -2, 0, -9, 4])


class Found(Exception):
    def __init__(self, row, weight):
        self.row, self.weight = row, weight


def clauses(x, keys):
    out, log = np.zeros(len(x)), 0
    for i, k in enumerate(keys):
        stage = 0
        try:
            item = float(x[k])
            stage = 1
            out[i] = 1 / item + math.sqrt(item)
            stage = 2
            if i == 5:
                continue
        except IndexError:
            log += 100 + stage
        except (ZeroDivisionError, ValueError):
            out[i] = -stage
        else:
            log += 10 * stage
        finally:
            log *= 2
    return out, log


def out_of_loops(x, keys):
    total, row = 0, None
    try:
        for i in range(len(keys)):
            j = 0
            while j < 3:
                row = x * j
                total += row[keys[i] + j]
                j += 1
    except LookupError:
        return total, row, i, j
    return None


def nested(x, keys):
    counts = np.zeros(4, int)
    for v, k in zip(x, keys, strict=True):
        try:
            try:
                counts[3] += int(v) + int(x[k] > 0)
            except ValueError:
                counts[0] += 1
                raise
            except IndexError as error:
                raise KeyError(k) from error
            finally:
                counts[1] += 1
        except OverflowError:
            counts[2] += 1
        except Exception:
            counts[2] += 10
    return counts


def values_in_exceptions(x, keys):
    def search(limit):
        for i in range(len(x)):
            if x[i] > limit:
                raise Found(i, x[i:] * 2)
        raise StopIteration(keys[0], "none")

    found = 0.0
    for limit in x:
        try:
            search(limit)
        except Found as hit:
            found += hit.row + hit.weight[0]
        except StopIteration as end:
            found -= end.args[0]
    return found


def suppressed(x, keys):
    with contextlib.suppress(IndexError):
        return x[keys[1]]
    return "missing"


def on_the_host(x, keys):
    out = np.zeros((len(x), 2))
    for i in range(3):
        try:
            try:
                out[i] = np.linalg.matrix_power(np.diag(x[i : i + 2]), -1)[0]
                out[i] += ops.host_call(math.factorial, int(keys[i]), like=0)
            except np.linalg.LinAlgError:
                out[i] = -1
        except ValueError:
            out[i] += 0.5
    return out


def in_a_vectorised_function(x, keys):
    def inverse(v):
        try:
            return 1 / float(v)
        except ZeroDivisionError:
            return 0.0

    def strict(v):
        if v < 0:
            raise ValueError(v)
        return v

    try:
        kept = np.vectorize(strict, otypes=[float])(x)
    except ValueError as error:
        kept = x + error.args[0]
    return np.vectorize(inverse, otypes=[float])(x), kept


@pytest.mark.parametrize(
    "function",
    [
        *(clauses, out_of_loops, nested, values_in_exceptions, suppressed, on_the_host),
        in_a_vectorised_function,
    ],
)
def test_handlers_run_as_in_python(function):
    check(function, X, K)


def test_sizes_may_vary():
    check(out_of_loops, X, K, dynamic=True)


def test_an_exception_that_is_raised_again_is_the_same():
    def cleaned(x, k, state):
        try:
            state.steps += 1
            x[0] = x[k]
            state.steps += 1
        finally:
            x[1], state.done = 7, True

    def wrapped(x, k):
        try:
            return x[k]
        except IndexError as error:
            raise RuntimeError(f"item {k}: {error}") from error

    def from_the_host(a):
        try:
            return np.linalg.cholesky(a)
        except ValueError:
            a[0, 0] = 1
            raise

    check(cleaned, X, 9, SimpleNamespace(steps=0, done=False), raises=IndexError)
    check(wrapped, X, 9, raises=RuntimeError)
    check(from_the_host, np.zeros((2, 2)), raises=np.linalg.LinAlgError)


def test_an_exception_can_be_printed(capsys):
    def f(x, k):
        try:
            print(x[k] + random.randrange(k - 9))
        except (IndexError, ValueError) as error:
            print(error)
            print(f"failed: {error!r}")

    for k in (9, 2):
        f(X, k)
        expected = capsys.readouterr().out
        ngjit(f)(X, k)
        assert capsys.readouterr().out == expected


class Forgiving:
    def __init__(self, counts):
        self.counts = counts

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.counts[0] += 1
        return kind is not None and issubclass(kind, IndexError)


def test_managers_are_left_on_the_way_to_a_handler_and_may_suppress():
    lock = threading.Lock()

    def f(x, keys, outer):
        counts, total = np.zeros(1), 0.0
        for k in keys:
            with Forgiving(counts):
                total += x[k]
            with outer:
                total += x[k + 1]
            try:
                with lock:
                    total += x[k - 1]
            except IndexError:
                total -= 1
        return counts, total

    check_fresh(f, lambda: (np.arange(6.0), K, Forgiving(np.zeros(1))))
    assert not lock.locked()


def test_no_handler_hides_a_limit_of_compiled_code():
    def f(n):
        try:
            return 1 // n * n * 2**62 * 4
        except ArithmeticError:
            return -1

    assert ngjit(f)(0) == -1
    with pytest.raises(OverflowError, match="64 bits"):
        ngjit(f)(1)


def test_what_cannot_be_handled_is_refused():
    def grouped(x, k):
        try:
            x[k] = 0
        except* IndexError:
            pass

    def inspected(x, k):
        try:
            return np.linalg.pinv(np.diag(x))
        except Exception as error:
            return type(error).__name__

    for function, words in ((grouped, r"except\*"), (inspected, "known only at run time")):
        with pytest.raises(UnsupportedError, match=words) as caught:
            ngjit(function)(X.copy(), 9)
        assert caught.value.where.file == __file__
