"""What `check_package.sh` runs in each new environment, which has no optional dependency."""

import sys
from importlib.resources import files

import numpy as np

from ngjit import ngjit, ops


@ngjit
def classify(x, weights):
    scores = ops.relu(x @ weights)
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


@ngjit
def collatz_steps(starts):
    steps = np.zeros_like(starts)
    for i, n in enumerate(starts):
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps[i] += 1
    return np.sort(steps)


assert files("ngjit").is_relative_to(sys.prefix)
assert (files("ngjit") / "py.typed").is_file()

rng = np.random.default_rng(0)
arguments = rng.random((2000, 30)), rng.standard_normal((30, 50))
np.testing.assert_allclose(classify(*arguments), classify.py_func(*arguments), rtol=1e-12)
assert collatz_steps(np.array([27, 6, 1])).tolist() == [0, 8, 111]
assert classify.cache_info().misses == collatz_steps.cache_info().misses == 1
assert "classify" in str(classify.explain(*arguments))
assert "classify" in classify.explain(*arguments)._repr_html_()
classify.lower(*arguments).export_object("classify.o")
