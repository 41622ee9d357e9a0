"""Structured arrays: fields and records are views, and whole records are moved as they are."""

import numpy as np
import pytest
from oracle import check, check_fresh

from ngjit import UnsupportedError, ngjit

FIELDS = [("id", ">i4"), ("x", "f8"), ("at", "f4", 2), ("more", [("ok", "?"), ("day", "M8[D]")])]
POINT = np.dtype([("x", "f8"), ("y", "f8")])
PERSON = np.dtype([("name", "U5"), ("age", "i4")])
PICKS = np.array([2, -3, 0, 1, 4])


def records(dtype, length=5):
    array, rng = np.zeros(length, dtype), np.random.default_rng(0)
    pending = [array]
    for each in pending:
        if each.dtype.names:
            pending += [each[name] for name in each.dtype.names]
        else:
            each[...] = rng.integers(0, 9, each.shape)
    return array


@pytest.mark.parametrize("align", [False, True])
def test_fields_records_and_masks(align):
    def f(a, i):
        a["x"] += a["id"]
        for k in range(1, len(a)):
            a[k]["at"] += a[k - 1]["at"]
            a[k]["id"] += a[k]["x"]
        a[0] = a[i]
        a["more"]["day"] += 1
        return a[a["x"] > 7], a[i], a[i]["more"]["ok"], a[["x", "id"]]

    check(f, records(np.dtype(FIELDS, align=align)), 3, dynamic=align)


def test_a_record_is_a_view_until_it_is_copied():
    def f(a, first):
        kept, best = a[0].copy(), a[0]
        a[0], a[1] = a[1], a[0]
        for each in a:
            if each["x"] > best["x"]:
                best = each
        best["y"] = -first[0]
        first["y"] = kept["y"]
        return kept, best, [x * y for x, y in a[:2]], first.item()

    def arguments():
        array = records(POINT)
        return array, array[3]

    check_fresh(f, arguments)


def test_new_arrays_tuples_and_conversions():
    def f(a, x):
        out, count = np.zeros(len(x), POINT), 0
        for k, item in enumerate(x):
            if item > 0:
                out[count] = item, k
                count += 1
        a[x > 1] = x[0], 5
        listed = np.array([(x[0], 1), (2, x[1])], POINT)
        return out, np.concatenate([a[x], listed]), a.astype("i2,f4"), a == a[0], a.view("c16")

    compiled = check(f, records(POINT), PICKS)
    assert "ng.host_call" not in compiled.lower(records(POINT), PICKS).ir("traced")


def test_run_time_lists_and_shuffles_keep_whole_records():
    def f(a):
        np.random.default_rng(0).shuffle(a)
        chosen = [each for each in a if each["x"] > 2]
        return chosen, np.array([(each["y"], 1) for each in chosen], POINT)

    check(f, records(POINT, 20))


def test_a_field_that_straddles_two_words():
    def f(a):
        a["x"] *= a["id"]
        return a["x"].max()

    check(f, records([("id", "i4"), ("x", "f8")], 40))


def test_fields_of_strings():
    def f(people):
        people[0] = "Dominique", 40
        found = people[people["name"] == "Al"]
        return found, np.zeros(1, PERSON), people["name"].astype("U2"), np.sort(people, order="age")

    check(f, np.array([("Bob", 3), ("Al", 9), ("Alice", 5), ("Al", 1)], PERSON))


def test_errors():
    check(lambda a: a["z"], records(POINT), raises=ValueError)
    check(lambda a: a + a, records(POINT), raises=TypeError)
    with pytest.raises(UnsupportedError, match="dtype"):
        ngjit(lambda a: a["x"])(np.zeros(2, [("x", "f8"), ("anything", "O")]))
    with pytest.raises(UnsupportedError, match="Select from each field"):
        ngjit(lambda a: a[[0, 1]])(np.zeros(2, [("image", "f8", (40, 40))]))
