"""Random nests agree with plain Python when every rewrite that is legal is made.

`make fuzz-nests` runs many more; NESTS is how many, and FIRST_NEST the first seed.
"""

import os

import pytest
from oracle import assert_same, outcome
from passes.scalar.nests import BOUNDS, arguments_of, random_nest

import ngjit
from ngjit.target import named_target

FIRST, COUNT = int(os.environ.get("FIRST_NEST", 0)), int(os.environ.get("NESTS", 24))
HAS_AVX2 = "+avx2" in named_target("host").features.split(",")
CPUS = ["host", "host", "avx2", "sse"] if HAS_AVX2 else ["host"]
EAGER = {
    "vector.choose_lanes.MIN_GAIN": 0,
    "scalar.unroll_and_jam.MIN_TRIPS": 4,
    "kernels.packing.pack_strided.MIN_REUSE": 2,
    "scalar.peel_edges.MIN_TRIPS_PER_PEELED": 2,
    "scalar.raise_to_kernels.MIN_POINTS": 4,
    "threads.decision.MIN_PARALLEL_CYCLES": 40,
    "scalar.split_recurrences.MIN_TRIPS": 4,
    "scalar.split_recurrences.MIN_WORK_CYCLES": 1,
    "scalar.split_recurrences.STRIP": 16,
}


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_nest(seed, monkeypatch):
    for name, value in EAGER.items():
        monkeypatch.setattr(f"ngjit.passes.{name}", value)
    monkeypatch.setenv("NGJIT_CPU", CPUS[seed % len(CPUS)])
    function, source = random_nest(seed)
    print(source)
    compiled = ngjit.ngjit(function, cache=False, opt_level=1 if seed % 3 else 3)
    for bounds in BOUNDS:
        ours, theirs = arguments_of(seed, bounds), arguments_of(seed, bounds)
        (result, error), (expected, expected_error) = (
            outcome(compiled, ours),
            outcome(function, theirs),
        )
        if "64 bits" in str(error):  # the one exception that plain Python does not share
            continue
        assert type(error) is type(expected_error)
        assert not isinstance(error, IndexError) or str(error) == str(expected_error)
        assert_same(result, expected)
        assert_same(ours, theirs)
