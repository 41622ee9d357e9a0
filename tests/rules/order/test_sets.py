"""Distinct items and membership."""

import numpy as np
from oracle import assert_same, check, check_without_host


def test_distinct_items_with_their_places_and_counts():
    def distinct(x):
        return np.unique(x, True, True, True), np.unique_counts(x[x != 1]), np.unique(x[x > 9])

    x = np.random.default_rng(0).choice([1, 2, 7, np.nan, -np.inf], (5, 6)).T
    check_without_host(distinct, x, opt_level=0)


def test_membership_by_comparing_by_a_table_and_by_searching():
    def members(x, pool):
        return np.isin(x, pool), np.isin(x, [3, 4.5], invert=True)

    x = np.arange(-20, 20).reshape(5, 8)
    x[0, :2] = -(2**63), 2**63 - 1
    compiled, wide = check_without_host(members, x, np.arange(-9, 51, 3)), x.ravel()[:20].copy()
    assert_same(compiled(x, wide), members(x, wide))


def test_the_count_of_a_single_item():
    check(lambda x: (np.unique(x, return_counts=True), np.unique_all(x)), np.ones(1))
