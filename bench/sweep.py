"""Every compiled function of NumPy on its own, beside NumPy: by size, dtype and layout.

A function gets the first form of call that NumPy accepts, unless `CALLS` gives one. The table lists
the cases under the threshold, and those that differ from NumPy or are refused.
"""

import argparse
import itertools
import math
import sys
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from tqdm import tqdm

from bench.checking import difference, outputs_of
from bench.tables import duration, table, times
from ngjit import UnsupportedError, ngjit

sys.path.append(str(Path(__file__).parent.parent / "tools"))
import numpy_support

SIZES, DTYPES, LAYOUTS = (
    (100, 10_000, 4_000_000),
    ("float64", "float32", "uint8"),
    ("dense", "strided"),
)
THRESHOLD = 0.85
SAMPLE_SECONDS, SAMPLES, MOST_SECONDS = 0.002, 5, 0.05
TURNS = 3  # for a case under the threshold, so that a noisy moment does not list it
PAUSE_SECONDS = 0.2  # in the later turns. The BLAS's threads keep a core busy for a while.
COMPARED_ITEMS = 10_000

# x and y are vectors of the whole size, a and b square matrices of it, and v a row of one.
FORMS = ("x", "x, y", "a", "a, b", "x, 3", "[x, y]", "x, ids", "ids", "x, y, x")
CALLS = {
    "a": "diag diagonal trace tril triu transpose matrix_transpose",
    "v": "diagflat vander",
    "v, v": "outer kron meshgrid",
    "x, y[:9]": "convolve correlate",
    "a, b": "dot matmul inner tensordot",
    "a, v": "matvec",
    "v, a": "vecmat",
    "'ij,ij->i', a, b": "einsum",
    "x, 3": "roll repeat tile pad round around partition argpartition",
    "x, 0.2, 0.8": "clip",
    "x, 0.3": "quantile nanquantile percentile nanpercentile",
    "x > y, x, y": "where",
    "x > y, x": "compress extract",
    "x, ids": "take take_along_axis",
    "ordered, x": "searchsorted",
    "x, ordered": "digitize isin",
    "x, ordered, v": "interp",
    "[x, y]": "concatenate concat stack vstack row_stack hstack dstack column_stack block",
    "x, (-1, 2)": "reshape",
    "a, 0, 1": "swapaxes moveaxis",
    "x, 0": "expand_dims",
    "x, 'f4'": "astype",
    "x, 2": "split array_split hsplit full_like",
    "a, 2": "vsplit matrix_power",
    "x, (2, n)": "broadcast_to",
    "x, 5": "sliding_window_view",
    "n": "arange zeros ones broadcast_shapes",
    "v[:4], x": "polyval",
    "ids": "bincount",
    "ids, a.shape": "unravel_index",
    "ids, ids[::-1]": "gcd lcm",
    "[x > y], [x]": "select",
    "x, [x > y], [1, 2]": "piecewise",
    "x, ids, y, 0": "put_along_axis",
    "a, 1": "rollaxis",
    "a[..., None], 1": "dsplit",
    "x.reshape(2, -1)": "unstack",
    "len(v)": "eye identity tri",
    "n, 2.0": "full",
    "1.0, 2.0, n": "linspace logspace geomspace",
    "x[:n // 3 * 3].reshape(-1, 3), y[:n // 3 * 3].reshape(-1, 3)": "cross",
}
# These give no items to compare or to time, or text, or would take hours at the largest size.
SKIPPED = {"empty", "empty_like", "ndarray", "vectorize", "indices", "apply_along_axis"}
SKIPPED |= {"nditer", "ndindex", "ndenumerate", "iinfo"}
# On integers NumPy has no BLAS, and these would take minutes at the largest size.
CUBIC, MAX_CUBIC_SIZE = {"dot", "inner", "matmul", "matrix_power", "multi_dot"}, 250_000
WRITERS = {"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
_FORM_OF = {name: form for form, names in CALLS.items() for name in names.split()}


def functions():
    support = numpy_support.current_support().items()
    compiled = [key for key, how in support if how == numpy_support.COMPILED]
    return sorted(f"{home}.{name}" for home, name in compiled if home != numpy_support.ARRAY)


def inputs(size, dtype, layout):
    random, side, step = np.random.default_rng(0), math.isqrt(size), 1 + (layout == "strided")
    scale = 100 if dtype == "uint8" else 0.9

    def vector():
        return ((random.random(size * step) + 0.05) * scale).astype(dtype)[::step]

    x, y = vector(), vector()
    matrices = {"a": x.reshape(side, side), "b": y.reshape(side, side), "v": x[:side]}
    ids = random.integers(0, size, size)
    return {"x": x, "y": y, **matrices, "ordered": np.sort(x[:side]), "ids": ids, "n": size}


def call_of(name, given):
    """A function of the inputs that it uses, and those. None if NumPy accepts no form."""
    short = name.rpartition(".")[2]
    trial = inputs(16, given["x"].dtype.name, "dense")
    for form in [_FORM_OF[short]] if short in _FORM_OF else FORMS:
        used = [each for each in compile(f"f({form})", "", "eval").co_names if each in given]
        function = eval(f"lambda {', '.join(used)}: {name}({form})", {"np": np})
        try:
            function(*(np.copy(trial[each])[()] for each in used))
        except Exception:
            continue
        return function, [given[each] for each in used]
    return None


def seconds(function, arguments):
    started = time.perf_counter()
    function(*arguments)
    best = time.perf_counter() - started
    count = math.ceil(SAMPLE_SECONDS / best)
    for _ in range(min(SAMPLES, int(MOST_SECONDS / best))):
        started = time.perf_counter()
        for _ in range(count):
            function(*arguments)
        best = min(best, (time.perf_counter() - started) / count)
    return best


def race(function, arguments):
    """NumPy's time and ngjit's, or a word for why there are none."""
    compiled = ngjit(function, cache=False)
    try:
        ours = _sample(compiled(*arguments))
    except UnsupportedError:
        return "refused"
    theirs = _sample(function(*arguments))
    if _are_numbers(theirs) and difference(outputs_of(ours, []), outputs_of(theirs, []), True):
        return "differs"
    best = [math.inf, math.inf]
    for turn in range(TURNS):
        for at, each in enumerate((function, compiled)):
            time.sleep(PAUSE_SECONDS * bool(turn))
            best[at] = min(best[at], seconds(each, arguments))
        if best[0] >= THRESHOLD * best[1]:
            break
    return best


def _sample(result):
    """Comparing every item would take longer than all the timing."""
    is_large = isinstance(result, np.ndarray) and result.size > COMPARED_ITEMS
    return result.flat[:: result.size // COMPARED_ITEMS | 1] if is_large else result


def _are_numbers(result):
    return isinstance(result, np.ndarray | np.generic) and np.isfinite(result).all()


def main(argv=None):
    parser = argparse.ArgumentParser("python -m bench.sweep", description=__doc__)
    parser.add_argument("--functions", nargs="+", default=functions(), metavar="np.NAME")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="even squares")
    parser.add_argument("--dtypes", nargs="+", default=DTYPES)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS)
    options = parser.parse_args(argv)
    warnings.simplefilter("ignore")
    names = [each for each in options.functions if each.rpartition(".")[2] not in SKIPPED]
    for case in itertools.product(options.sizes, options.dtypes, options.layouts):
        given, lines, gains, unformed = inputs(*case), [], [], []
        for name in tqdm(names, leave=False, disable=None):
            short, (size, dtype, layout) = name.rpartition(".")[2], case
            if short in CUBIC and dtype == "uint8":
                size = min(size, MAX_CUBIC_SIZE)
            own = inputs(size, dtype, layout) if short in WRITERS | CUBIC else given
            if (call := call_of(name, own)) is None:
                unformed.append(name)
            elif isinstance(found := race(*call), str):
                lines.append([name, "", "", found])
            else:
                gains.append(found[0] / found[1])
                lines += [[name, *map(duration, found), times(gains[-1])]] * (gains[-1] < THRESHOLD)
        print(f"## {', '.join(map(str, case))}: {len(gains)} timed, {times(geometric_mean(gains))}")
        print(table(["function", "NumPy", "ngjit", "gain"], lines))
        print(f"NumPy accepts no form of: {' '.join(unformed) or 'none'}\n", flush=True)


if __name__ == "__main__":
    main()
