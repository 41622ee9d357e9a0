"""`scipy.special`, and the gamma functions of `math`. Their accuracy is tested in tests/mathlib."""

import math
import warnings

import numpy as np
import pytest
from export.building import check_exports
from oracle import assert_same, check, host_calls_of, outcome
from scipy import special

from ngjit import ngjit

X = np.array([0, -0.0, 1, -1, 2, -2, 0.3, 0.8, -0.7, -4.25, 5.5, 30, 180, np.inf, -np.inf, np.nan])


def compiled_ufuncs(x):
    return (
        *(special.gamma(x), special.gammaln(x), special.digamma(x), special.erfinv(x)),
        *(
            special.ndtr(x / 9),
            special.ndtri(x),
            special.xlogy(x[:, None], x),
            special.xlog1py(2, x),
        ),
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_values_and_types_are_scipys(dtype):
    x = np.concatenate([X[abs(X) != 180], [34.5]]).astype(dtype)
    assert not host_calls_of(check(compiled_ufuncs, x, rtol=1e-6 if dtype == "f4" else 1e-14))


def test_the_gamma_functions_of_math():
    for function in (math.gamma, math.lgamma):
        compiled = ngjit(lambda x, function=function: function(x))
        for x in [*X.tolist(), 5e-324, 1e306, -200.5, *map(float, range(3, 24))]:
            (ours, error), (theirs, expected) = outcome(compiled, [x]), outcome(function, [x])
            assert type(error) is type(expected)
            is_factorial = function is math.gamma and x in range(24)
            assert_same(ours, theirs, rtol=0 if is_factorial else 1e-14)


def test_an_export_has_them_too(tmp_path):
    def posterior(x):
        first = special.gammaln(x) + special.gamma(x) + special.digamma(x)
        return first, special.ndtri(special.ndtr(x) / 2), special.erfinv(x / 3), special.softmax(x)

    check_exports(tmp_path, posterior, (np.array([-1.3, 0.2, 2.9, 2.9999]),), rtol=1e-13)


def test_softmax_and_its_logarithms():
    def normalise(x, row):
        return (
            *(special.logsumexp(x, axis=1), special.logsumexp(row), special.logsumexp([row[0], 1])),
            *(special.softmax(x, -1), special.log_softmax(x, axis=1)),
            special.logsumexp(x[:1].astype("f4"), (0, 1), keepdims=True),
        )

    inf = np.inf
    x = np.array(
        [[1, 1, -3], [0, -50, -inf], [-inf] * 3, [inf, 1, inf], [np.nan, 0, 1], [1e3, 0, 2]]
    )
    compiled = check(normalise, x, np.arange(4), ulps=4)
    assert not host_calls_of(compiled)


def test_other_ufuncs_run_their_inner_loops():
    def bessel(x, orders, out):
        total = 0.0
        for item in x[0]:
            total += special.j0(item) + special.betaln(item, 2)
        special.i0(x[1], out=out)
        wide = special.jv(orders[:, None, None], x.T), special.gamma(x[:, ::-2] + 1j)
        return total, wide, special.sici(x.astype("f4")), special.k1(x[:0])

    for n, dynamic in ((7, None), (600, True)):
        arguments = np.linspace(1, 9, 2 * n).reshape(2, n), np.arange(3), np.empty(n)
        assert not host_calls_of(check(bessel, *arguments, dynamic=dynamic))


def test_an_inner_loop_may_raise_after_a_draw():
    compiled = ngjit(lambda rng, x: special.k0(x * rng.random()))
    rng = np.random.default_rng(0)
    assert compiled(rng, np.zeros(1000))[0] == np.inf
    with special.errstate(all="raise"), pytest.raises(special.SpecialFunctionError):
        compiled(rng, np.zeros(1000))
    with (
        special.errstate(all="warn"),
        warnings.catch_warnings(record=True, action="always") as seen,
    ):
        compiled(rng, np.zeros(1000))
    assert seen and rng.bit_generator.lock.acquire(blocking=False)
