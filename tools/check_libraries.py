"""Call library functions, picked at random, from a decorated function, and compare.

Arguments are made up from the parameters' names. A function counts if plain Python accepts them and
gives the same answer twice. Each is then called on two sets of data, in a process of its own.
"""

import argparse
import collections
import copy
import importlib
import inspect
import itertools
import multiprocessing
import os
import random
import sys
import time
import warnings

import numpy as np

from ngjit import UnsupportedError, ngjit

# Each group gets a share of the picks. None of these modules reads files or the network.
GROUPS = {
    "skimage": (
        30,
        "color exposure feature filters measure metrics morphology restoration segmentation "
        "transform util",
    ),
    "sklearn": (25, "metrics metrics.pairwise preprocessing covariance cluster utils.extmath"),
    "scipy": (
        20,
        "stats signal ndimage linalg special integrate spatial.distance fft cluster.hierarchy",
    ),
    "numpy": (4, "polynomial.polynomial polynomial.chebyshev polynomial.legendre ma"),
    "astropy": (6, "stats convolution"),
    "librosa": (6, "core.convert util"),
    "quantecon": (3, "_inequality _matrix_eqn _rank_nullspace _estspec"),
    "pynndescent": (6, "distances"),
}
REQUIRED_SHARE = 0.9
SECONDS_PER_FUNCTION = 300
MAX_GUESSES = 24

KINDS = {
    "image": lambda rng: rng.random((16, 16)),
    "colour": lambda rng: rng.random((12, 12, 3)),
    "regions": lambda rng: np.kron(rng.integers(0, 4, (4, 4)), np.ones((4, 4), int)),
    "mask": lambda rng: rng.random((16, 16)) < 0.6,
    "vector": lambda rng: rng.random(24) + 0.1,
    "table": lambda rng: rng.random((24, 3)),
    "labels": lambda rng: rng.permutation(np.arange(24) % 2),
    "square": lambda rng: np.cov(rng.random((5, 12))) + np.eye(5) / 2,
    "count": lambda rng: 3,
    "fraction": lambda rng: 0.4,
}
_NUMBERS = ("count", "fraction")
_NAMES = {
    ("image", "im", "img", "input", "rgb", "ar"): ("image", "colour", "mask", "regions"),
    ("label", "labels", "seg"): ("regions", "labels"),
    ("y_true", "y_pred", "labels_true", "labels_pred"): ("labels", "vector"),
    ("X", "Y"): ("table", "vector"),
    ("n", "k", "deg", "size", "order", "axis", "M", "N"): ("count", "square"),
    ("sigma", "alpha", "q", "p", "scale", "angle"): ("fraction", "vector"),
}
_ANY = ("vector", "square", "image", "colour", "table", "labels", *_NUMBERS)


def candidates(package, modules):
    found = {}
    for path in (f"{package}.{each}" for each in modules.split()):
        module = importlib.import_module(path)
        for name in getattr(module, "__all__", dir(module)):
            value = getattr(module, name, None)
            code = getattr(value, "py_func", value)
            is_own = inspect.isfunction(code) and code.__module__.startswith(package)
            if is_own and not name.startswith(("_", "test", "try_", "set_", "example")):
                found[f"{path}.{name}"] = value
    return sorted(found.items())


def guesses(function):
    """Kinds of argument for the required parameters, the likeliest first."""
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters.values()
    names = [
        each.name
        for each in parameters
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    if not 0 < len(names) <= 4:
        return []
    choices = [next((v for k, v in _NAMES.items() if name in k), _ANY) for name in names]
    rows = [row for row in itertools.product(*choices) if set(row) - set(_NUMBERS)]

    def cost(row):
        return sum(map(tuple.index, choices, row)) / len(row) + len(set(row))

    return sorted(rows, key=cost)[:MAX_GUESSES]


def arguments(kinds, seed):
    rng = np.random.default_rng(seed)
    return [KINDS[kind](rng) for kind in kinds]


def is_same(ours, theirs):
    if type(ours) is not type(theirs):
        return False
    if isinstance(theirs, np.ma.MaskedArray):
        masks = map(np.ma.getmaskarray, (ours, theirs))
        return is_same(*masks) and is_same(ours.filled(0), theirs.filled(0))
    if isinstance(theirs, np.ndarray | np.generic | float | complex):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return False
        if theirs.dtype.kind not in "fc":
            return np.array_equal(ours, theirs)
        tolerance = np.finfo(theirs.dtype).eps ** 0.7
        return np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)
    if isinstance(theirs, tuple | list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(theirs, dict):
        return is_same(list(ours.items()), list(theirs.items()))
    return is_same(vars(ours), vars(theirs)) if hasattr(theirs, "__dict__") else ours == theirs


def caller_of(function):
    def caller(first, *others):
        computed = first.copy() if isinstance(first, np.ndarray) else first
        return function(computed, *others), computed

    return caller


def outcome(function, given):
    """The result, the arguments afterwards, and where the global generator has got to."""
    given = copy.deepcopy(given)
    np.random.seed(0)
    return function(*given), given, np.random.random()


def accepted_kinds(function):
    plain = caller_of(getattr(function, "py_func", function))
    for kinds in guesses(function):
        try:
            first, again = (outcome(plain, arguments(kinds, 0)) for _ in range(2))
            outcome(plain, arguments(kinds, 1))
            outcome(caller_of(function), arguments(kinds, 0))
            return kinds if is_same(first, again) else None
        except Exception:
            continue
    return None


def judge(function, is_direct, connection):
    warnings.simplefilter("ignore")
    kinds = accepted_kinds(function)
    connection.send(kinds)
    if kinds is None:
        return
    plain = getattr(function, "py_func", function) if is_direct else caller_of(function)
    compiled, start = ngjit(plain, cache=False), time.process_time()
    try:
        pairs = [[outcome(f, arguments(kinds, n)) for f in (compiled, plain)] for n in (0, 1)]
        verdict = "agrees" if all(is_same(*pair) for pair in pairs) else "WRONG", ""
    except UnsupportedError as error:
        verdict = "refused", f"{error.reason} ({error.where})"
    except Exception as error:
        verdict = "raised", repr(error)
    connection.send((*verdict, time.process_time() - start))


def in_own_process(function, is_direct):
    """The verdict, a remark and the seconds taken; or None if the function does not count."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=judge, args=(function, is_direct, theirs))
    process.start()
    theirs.close()

    def receive(otherwise):
        try:
            return ours.recv() if ours.poll(SECONDS_PER_FUNCTION) else otherwise
        except EOFError:
            return otherwise

    verdict = receive(None) and receive(("raised", "it crashed or hung", 0.0))
    process.kill()
    process.join()
    return verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the functions whose names contain these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--direct", action="store_true", help="decorate each function itself")
    options = parser.parse_args()
    os.environ["NUMBA_THREADING_LAYER"] = "workqueue"  # OpenMP does not survive a fork
    ngjit(lambda x: x + 1)(np.ones(2))  # so that each process starts with the compiler loaded
    counts = collections.Counter()
    for package, (share, modules) in GROUPS.items():
        functions = candidates(package, modules)
        random.Random(options.seed).shuffle(functions)
        if options.names:
            functions = [x for x in functions if any(name in x[0] for name in options.names)]
        verdicts = ((name, in_own_process(each, options.direct)) for name, each in functions)
        counted = (pair for pair in verdicts if pair[1])
        for name, (verdict, remark, seconds) in itertools.islice(counted, share):
            counts[verdict] += 1
            print(f"{verdict:8}{seconds:5.1f} s  {name}  {remark}", flush=True)
    print(dict(counts))
    return bool(counts["WRONG"]) or counts["agrees"] < REQUIRED_SHARE * counts.total()


if __name__ == "__main__":
    sys.exit(main())
