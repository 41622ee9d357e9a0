"""Compiled draws against the installed NumPy and Python: values, types, errors and final states."""

import pickle
import random

import numpy as np
import pytest
from oracle import assert_same, check, host_calls_of, outcome

from ngjit import UnsupportedError, ngjit

KINDS = {
    "generator": lambda: np.random.default_rng(7),
    "legacy": lambda: np.random.RandomState(7),
    "python": lambda: random.Random(7),
}
numpys = pytest.mark.parametrize("kind", ["generator", "legacy"])


def state_of(rng):
    if isinstance(rng, random.Random):
        return rng.getstate()
    is_legacy = isinstance(rng, np.random.RandomState)
    return pickle.dumps(rng.get_state(legacy=False) if is_legacy else rng.bit_generator.state)


def follows(function, make, *calls, host_calls=(), **options):
    """Each call has the same result or error, and leaves the same state. Gives the errors."""
    compiled, ours, theirs, errors = ngjit(function, **options), make(), make(), []
    for arguments in calls:
        expected, expected_error = outcome(function, (theirs, *arguments))
        actual, error = outcome(compiled, (ours, *arguments))
        assert repr(error) == repr(expected_error)
        assert_same(actual, expected)
        assert state_of(ours) == state_of(theirs)
        errors += [error] * (error is not None)
    assert host_calls_of(compiled) == list(host_calls)
    return errors


def scalars(rng, a, b, n, p, turns):
    out = np.empty((turns, 8))
    for t in range(turns):
        out[t, 0], out[t, 1] = rng.uniform(-a, b), rng.normal(a, b)
        out[t, 2], out[t, 3] = rng.exponential(a), rng.gamma(1, b)
        out[t, 4], out[t, 5] = rng.beta(a, b), rng.poisson(n * a)
        out[t, 6], out[t, 7] = rng.binomial(n, p), rng.lognormal(sigma=p)
    return out, rng.random(), rng.standard_exponential(), rng.poisson()


@numpys
def test_scalar_distributions_on_each_of_their_paths(kind):
    shapes = [(0.3, 0.6), (1.0, 2.5), (4.0, 0.2), (1e-3, 1e-3), (1.01, 1.0)]
    trials = [(10, 0.3), (90, 0.55), (5000, 0.4), (0, 0.5), (10**6, 0.99)]
    calls = [(*s, *t, 3001) for s, t in zip(shapes, trials, strict=True)]
    calls += [(2.0, 2.0, 7, 0.0, 9), (2.0, 2.0, 7, 1.0, 9)]
    bad = [(np.inf, 1.0, 1, 0.5), (2.0, -1.0, 1, 0.5), (-0.0, 1.0, 1, 0.5), (0.0, 1.0, 1, 0.5)]
    bad += [(1.0, 1.0, -1, 0.5), (1e19, 1.0, 1, 0.5), (1.0, 1.0, 1, 1.5), (1.0, 1.0, 1, np.nan)]
    assert len(follows(scalars, KINDS[kind], *calls, *((*each, 2) for each in bad))) == len(bad)


def arrays(rng, loc, scale, counts):
    n = len(loc)
    return (
        *(rng.random((2, n)), rng.standard_normal(n), rng.standard_exponential((n, 2))),
        *(rng.normal(loc, scale), rng.uniform(loc, loc + 1, size=(3, n)), rng.random(0)),
        *(rng.exponential([1, 2]), rng.poisson(scale), rng.binomial(counts, 0.4), rng.random(())),
    )


@numpys
def test_arrays_broadcast_their_parameters(kind):
    def given(n, scale=1.0):
        return np.arange(n, dtype="f4"), np.array([[2.0], [scale]]), np.arange(n, dtype="u1") * 20

    calls = given(5), given(9), given(7, -1.0), given(6, np.nan)
    assert len(follows(arrays, KINDS[kind], *calls, dynamic=True)) == 2


def test_single_precision_and_out():
    def draw(rng, out):
        rng.standard_normal(out=out[1])
        singles = rng.random(dtype="f4"), rng.standard_normal(3, np.float32)
        return out.copy(), singles, rng.standard_exponential(dtype=np.float32)

    follows(draw, KINDS["generator"], (np.zeros((2, 5)),))


@numpys
def test_integers_of_every_width(kind):
    def draw(rng, low, high):
        one = rng.integers if kind == "generator" else rng.randint
        found = [one(low, high), one(7), one(low, high, 0), one(-(2**62), 2**62 + 5, 3)]
        found += [one(low, high + np.arange(3)), one(2, dtype=bool), one(2, size=40, dtype=bool)]
        for dtype in (np.int8, np.uint16, np.int32, int):
            found += [one(low, high, dtype=dtype), one(low, high, (2, 3), dtype)]
        return found, one(low, high, endpoint=True) if kind == "generator" else None

    calls = (0, 100), (5, 6), (3, 128), (4, 4), (0, -3), (0, 129), (-1, 5), (0, 2**40), (0, 2**32)
    assert len(follows(draw, KINDS[kind], *calls)) == 6


@numpys
def test_choices(kind):
    def draw(rng, items, p, n):
        return (
            *(rng.choice(n), rng.choice(items), rng.choice([-1, 1], 4), rng.choice(n, (2, 2))),
            *(rng.choice(3, p=p), rng.choice(items[:3], 50, p=p)),
            rng.choice(n, (150, 2), replace=False),
        )

    items, p = np.linspace(0, 1, 5), np.array([0.2, 0.0, 0.8])
    calls = [(items, p, n) for n in (300, 1000, 12_000, 10**5, 299, 0)]
    calls += [(items, np.array(p), 300) for p in ([0.5] * 3, [-1.0, 1.0, 1.0], [np.nan, 0, 1])]
    assert len(follows(draw, KINDS[kind], *calls)) == 5


@numpys
def test_shuffles(kind):
    def draw(rng, table):
        table = table.copy()
        rng.shuffle(table[::-1, 1])
        rng.shuffle(table)
        found = rng.permutation(len(table)), rng.permutation(table), rng.permutation(table[0])
        if kind == "generator":
            rng.shuffle(table, axis=1)
            found += rng.permutation(table, 1), rng.choice(table), rng.choice(table, 2, axis=1)
        return table, found

    follows(draw, KINDS[kind], (np.arange(33.0).reshape(11, 3),))


def test_pythons_distributions():
    def draw(rng, a, b, turns):
        out = np.empty((turns, 6))
        for t in range(turns):
            out[t, 0], out[t, 1] = rng.uniform(a, 3), rng.gauss(a, sigma=b)
            out[t, 2], out[t, 3] = rng.normalvariate(), rng.expovariate(b)
            out[t, 4], out[t, 5] = rng.gammavariate(a, 2), rng.betavariate(1, 1)
        return out, rng.random()

    calls = (0.4, 2.0, 701), (1.0, 1.0, 50), (3.5, 0.1, 700), (1.0, 0.0, 1), (0.0, 1.0, 1)
    assert len(follows(draw, KINDS["python"], *calls)) == 2


def test_pythons_integers_and_choices():
    def draw(rng, low, high, items):
        items = items.copy()
        rng.shuffle(items)
        chosen = rng.choice(items), rng.choice([(0, 1), (1, 0), (0, -1)]), rng.choice((1, 2.5))
        chosen += rng.choice(range(9, 0, -2)), rng.getrandbits(40)
        return items, chosen, rng.randint(low, high), rng.randrange(high, low, -3)

    ends = (1, 6), (-5, 2**40), (0, 2**32 - 1), (3, 3), (3, 2)
    assert len(follows(draw, KINDS["python"], *((*x, np.arange(700)) for x in ends))) == 2


@pytest.mark.parametrize("kind", ["generator", "python"])
def test_lists_are_shuffled_and_chosen_from(kind):
    def draw(rng, flags):
        deck = [1, 2, 3]
        for i in range(len(flags)):
            if flags[i]:
                deck.append(i)
        rng.shuffle(deck)
        return deck[0], deck[-1], rng.choice(deck)

    follows(draw, KINDS[kind], (np.arange(30) % 3,))


def test_a_handler_catches_only_its_own_kind_of_error():
    def draw(rng, scale):
        total = 0.0
        for i in range(4):
            try:
                total += rng.normal(0, scale + i) + (rng.uniform(0, 1e308 * i) > 0)
            except ValueError:
                total += 100
            except OverflowError:
                total += 1000
        return total

    follows(draw, KINDS["generator"], (-1.0,))


@pytest.mark.parametrize("kind", KINDS)
def test_host_calls_see_the_state_and_may_change_it(kind):
    def draw(rng):
        total = 0.0
        for _ in range(5):
            total += rng.gauss() if kind == "python" else rng.standard_normal()
            total += rng.vonmisesvariate(0.0, 1.0) if kind == "python" else rng.standard_t(3.0)
        return total

    name = type(KINDS[kind]()).__name__
    name += ".vonmisesvariate" if kind == "python" else ".standard_t"
    follows(draw, KINDS[kind], (), (), host_calls=[name])


def test_one_program_serves_every_bit_generator_and_seed():
    def draw(rng, seed):
        made = [np.random.default_rng(seed + n).normal() for n in range(2)]
        for n in range(seed):
            made[0] += np.random.RandomState(n).randn() + random.Random(n).random()
        return rng.normal(), rng.integers(9), made

    compiled = ngjit(draw)
    for seed, name in enumerate(["PCG64", "MT19937", "Philox", "SFC64", "PCG64DXSM"]):
        ours, theirs = (np.random.Generator(getattr(np.random, name)(1)) for _ in range(2))
        assert_same(compiled(ours, seed), draw(theirs, seed))
    assert compiled.cache_info().misses == 1


def test_the_modules_functions_draw_from_the_global_generators():
    def draw(seed):
        np.random.seed(seed)
        random.seed(seed)
        found = np.random.rand(2, 3), np.random.randn(), np.random.randint(5), np.random.ranf()
        return found, random.random(), random.randint(1, 6)

    compiled = ngjit(draw)
    assert [name.split(".")[-1] for name in compiled.explain(1).host_calls] == ["seed", "seed"]
    ours = compiled(3), np.random.randn(), random.random()
    assert_same(ours, (draw(3), np.random.randn(), random.random()))


@numpys
def test_weighted_choices_without_replacement(kind):
    def chosen(rng, p, count):
        return rng.choice(len(p), count, replace=False, p=p), rng.choice(p, (2, 2), False, p)

    p = np.array([0.02, 0, 0.08, 0.8, 0.1])
    assert len(follows(chosen, KINDS[kind], *((p, count) for count in (3, 4, 0, 5, 6)))) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_choices_among_words(kind):
    def heads(rng, turns):
        count = 0
        for _ in range(turns):
            count += rng.choice(["head", "tail", "edge"]) == "head"
        return int(count), rng.choice(("a", "b"))

    follows(heads, KINDS[kind], (30,), (31,))


def test_python_chooses_among_letters_functions_and_pairs():
    def moves(rng, x):
        for _ in range(20):
            name, step = rng.choice([("up", 1), ("down", 2)])
            x = rng.choice([abs, lambda x: x - 3])(x) + step * (name == "up")
            x += rng.choice("ACGT") == "G"
        return x

    follows(moves, KINDS["python"], (0,), (5,))


def test_sizes_that_do_not_fit_have_numpys_errors():
    def drawn(rng, a, b, n):
        return rng.normal(a, b), rng.poisson(b, (2, n))

    sizes = [(3, 3, 3), (3, 4, 3), (5, 5, 6), (5, 5, 1)]
    calls = [(np.ones(a), np.ones(b), n) for a, b, n in sizes]
    assert len(follows(drawn, KINDS["generator"], *calls, opt_level=0)) == 3


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_a_state_is_read_and_set_between_draws(bits):
    def repeated(rng):
        rng.random()
        state, first = rng.bit_generator.state, rng.random()
        rng.bit_generator.state = state
        rng.spawn(2)
        return first, rng.random(), rng.bit_generator.seed_seq.n_children_spawned, state

    assert check(repeated, np.random.Generator(bits(1))).cache_info().misses == 1


def test_an_outside_list_is_shuffled():
    check(lambda rng, deck: rng.shuffle(deck), random.Random(1), [1, 2, 3, 4, 5])


def test_chosen_letters_are_joined():
    def joined(rng, letters):
        return "".join(rng.choice("ACGT") + rng.choice(letters) for _ in range(20))

    check(joined, random.Random(1), "xyz")


def test_joining_chosen_words_is_refused():
    with pytest.raises(UnsupportedError, match="data"):
        ngjit(lambda rng: "".join([rng.choice(["ab", "cd"]) for _ in range(3)]))(random.Random(1))


def test_records_and_strings_are_shuffled_and_chosen():
    def dealt(rng, records, names):
        rng.shuffle(records)
        rng.shuffle(names)
        return rng.choice(records, 2), rng.choice(names)

    records = np.array([(i, i / 2) for i in range(8)], [("a", "i4"), ("b", "f8")])
    check(dealt, np.random.default_rng(1), records, np.array(["a", "bb", "ccc", "dd"]))


def test_a_pickle_of_a_generator_is_never_stale():
    with pytest.raises(UnsupportedError, match="dumps"):
        ngjit(lambda rng: (rng.random(), pickle.dumps(rng)))(np.random.default_rng(1))
