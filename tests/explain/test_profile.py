"""`f.profile`: one real call, and where its time went. No test asserts how long a thing takes."""

import re
import time
from xml.etree import ElementTree

import numpy as np
import pytest

from ngjit import ngjit, ops


def nap(x):
    time.sleep(0.02)
    return x


def simulate(u, steps):
    total = 0.0
    for _ in range(steps):
        u *= 0.5
        total += ops.host_call(nap, u[0], like=u[0])
    for item in u:
        total = total * 0.5 + item
    return total, u @ u


@pytest.fixture(scope="module")
def profiled():
    compiled, u = ngjit(simulate), np.ones(100_000)
    return compiled, u, compiled.profile(u, 3)


def test_the_call_runs_once_and_leaves_no_program(profiled):
    compiled, u, report = profiled
    expected = np.ones(100_000)
    assert report.result == simulate(expected, 3)
    assert np.array_equal(u, expected)
    assert compiled.cache_info() == (0, 0, 0, 0)
    assert "ng.poke" not in compiled.lower(u, 3).ir("affine")


def test_each_part_has_its_line_count_and_rate(profiled):
    text = str(profiled[2])
    assert text.startswith("simulate(u: float64[100000], steps: int) took ")
    place = r"\n +test_profile.py:\d+  "
    assert re.search(rf"host call .*nap.*, 3 runs{place}total \+= ", text)
    assert re.search(rf"kernel, 3 runs, [\d.]+ \w?B/s, .* operations/s{place}u \*= 0.5", text)
    assert re.search(rf"loop, 100,000 iterations, .* operations/s{place}for item in u", text)
    shares = [int(each) for each in re.findall(r"\((\d+)%\)", text)]
    assert shares == sorted(shares, reverse=True) and 95 <= sum(shares) <= 105


def test_a_notebook_gets_bars_and_the_users_text_stays_text():
    def compare(x):
        return x[(x < 1) & (x > 0)].sum()

    page = ElementTree.fromstring(ngjit(compare).profile(np.zeros(9000))._repr_html_())
    assert "return x[(x < 1) & (x > 0)].sum()" in page.itertext()
    assert any("%; min-width" in each.get("style", "") for each in page.iter())


def test_threads_searches_and_general_sizes_keep_their_answers():
    def mixed(a, x):
        out = np.empty(len(x))
        for i in range(len(x)):
            level = x[i]
            while level > 1:
                level /= 2
            out[i] = level
        return out, a @ a.T, (x > 5).any()

    a, x = np.ones((130, 70)), np.arange(50_000.0)
    report = ngjit(mixed, dynamic=True).profile(a, x)
    assert all(map(np.array_equal, report.result, mixed(a, x)))
    assert "for i in range(len(x))" in str(report) and "a @ a.T" in str(report)


def test_an_exception_reaches_the_caller_and_a_method_is_bound():
    class Table:
        @ngjit
        def item(self, x, i):
            return x[i]

    assert Table().item.profile(np.arange(3), 2).result == 2
    with pytest.raises(IndexError):
        Table().item.profile(np.arange(3), 3)


def test_c_calls_have_rows_and_no_work_is_put_on_the_callers_line():
    @ngjit
    def ranked(x):
        ordered = np.sort(x)
        return [item for item in ordered if item > 0]

    x = np.sin(np.arange(5000.0))
    profile, explanation = str(ranked.profile(x)), str(ranked.explain(x))
    assert re.search(r"C call, 1 run\n.*ordered = np.sort", profile)
    for text in profile, explanation:
        assert re.search(r"returning a list.*\n.*def ranked", text) and "str(ranked" not in text


def test_steps_that_share_tiles_are_one_row():
    @ngjit(tile_cache_size=1 << 17)
    def smooth(a, b, steps):
        for _ in range(steps):
            b[1:-1] = a[2:] + a[:-2]
            a, b = b, a

    text = str(smooth.profile(np.ones((1200, 67)), np.ones((1200, 67)), 3))
    assert re.search(r"loop tiled across its steps, 1 run\n.*for _ in", text)
    assert "iteration" not in text
