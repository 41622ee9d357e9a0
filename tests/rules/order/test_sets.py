"""Distinct items and membership."""

import numpy as np
from oracle import assert_same, check

from ngjit import ngjit


def test_distinct_items_with_their_places_and_counts():
    def distinct(x):
        return np.unique(x, True, True, True), np.unique_counts(x[x != 1]), np.unique(x[x > 9])

    x = np.random.default_rng(0).choice([1, 2, 7, np.nan, -np.inf], (5, 6)).T
    assert check(distinct, x).explain(x).host_calls == []


def test_membership_by_comparing_by_a_table_and_by_searching():
    def members(x, pool):
        return np.isin(x, pool), np.isin(x, [3, 4.5], invert=True)

    compiled, x = ngjit(members), np.arange(-20, 20).reshape(5, 8)
    x[0, :2] = -(2**63), 2**63 - 1
    for pool in (np.arange(-9, 51, 3), x.ravel()[:20].copy()):
        assert_same(compiled(x, pool), members(x, pool))
    assert compiled.explain(x, pool).host_calls == []
