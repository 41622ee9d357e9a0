"""Lists that come from outside: long ones are data, and loops may change any."""

import numpy as np
import pytest
from oracle import check

from ngjit import UnsupportedError, ngjit

RNG = np.random.default_rng(0)


def test_a_long_list_of_numbers_is_data():
    def energy(numbers):
        total = 0.0
        for v in numbers:
            total += v * v
        return total

    function = check(energy, RNG.random(10_000).tolist(), rtol=1e-12)
    assert function([1.0] * 77) == 77 and function.cache_info().misses == 1
    assert function([1, np.float32(2)] * 20) == 100


def test_ragged_arrays_are_data_and_are_written_in_place():
    def scale(parts, totals):
        for i, part in enumerate(parts):
            totals[i] = len(part)
            part *= 2
        return parts[-1]

    parts, totals = [RNG.random(n) for n in RNG.integers(2, 9, 300)], np.zeros(300)
    function = check(scale, parts, totals)
    assert function(parts, totals) is parts[-1]
    with pytest.raises(UnsupportedError, match="shares memory"):
        function([totals[:3], *parts[1:]], totals)


def test_changes_reach_the_caller_s_own_inner_lists():
    def mirror(neighbours, edges):
        for a, b in edges:
            neighbours[b].append(a)

    neighbours, edges = [[0] for _ in range(40)], [(n, n * n % 40) for n in range(50)]
    inner = neighbours[9]
    check(mirror, neighbours, edges)(neighbours, edges)
    assert neighbours[9] is inner and inner[:3] == [0, 3, 7]


class Decay:
    def __init__(self):
        self.history, self.u = ["start"], np.ones(2)

    def run(self, rates, steps):
        for step in range(steps):
            self.u = self.u * rates[step]
            self.history.append((step, self.u))


def test_appends_to_an_attribute_outlast_an_exception_and_compile_once():
    function = check(Decay.run, Decay(), RNG.random(30), 50, raises=IndexError)
    assert function.cache_info().misses == 1


def test_a_list_is_printed_as_it_is_at_the_time(capsys):
    def show(k):
        odd = [int(v) for v in k if v % 2]
        print(odd)
        odd.clear()

    ngjit(show)(np.arange(6))
    assert capsys.readouterr().out == "[1, 3, 5]\n"
