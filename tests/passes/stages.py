"""Looking at a function's IR between two passes."""

import dataclasses
from contextlib import contextmanager

import numpy as np

from ngjit.frontend.recording.history import History
from ngjit.ir.attributes import PARALLEL
from ngjit.ir.context import ir_session
from ngjit.ir.dialect import CHECKS
from ngjit.ir.operations import find_function, walk
from ngjit.options import Options
from ngjit.passes.analysis.cost.trips import lanes_of_loop
from ngjit.passes.manager import run_passes
from ngjit.passes.pipeline import PASSES
from ngjit.passes.scalar.loops import inner_loops, innermost_first
from ngjit.rules import trace_call
from ngjit.target import named_target

TARGET = dataclasses.replace(named_target("avx2"), l1_bytes=32 << 10, l2_bytes=1 << 20)


def uniform(shape, seed=0, low=0.0):
    return np.random.default_rng(seed).uniform(low, 1, shape)


def integers(shape, high, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape)


@contextmanager
def after(stage, function, *arguments, target=TARGET, **options):
    """The main function as the stage leaves it."""
    stages = ["traced", *PASSES]
    passes = {name: PASSES[name] for name in stages[1 : stages.index(stage) + 1]}
    with ir_session():
        module = trace_call(function, arguments, {}, History()).module
        run_passes(module, Options(**options), target, passes)
        yield find_function(module, "main")


def loops_of(op):
    """Each loop before those inside it, without the fallbacks."""
    return [each for outer in inner_loops(op) for each in innermost_first([outer])[::-1]]


def of_each_loop(stage, ask, function, *arguments, **settings):
    with after(stage, function, *arguments, **settings) as main:
        return [ask(loop) for loop in loops_of(main)]


def count(stage, names, function, *arguments):
    """Of the operations with these names, in the innermost loop."""
    with after(stage, function, *arguments) as main:
        return len(walk(loops_of(main)[-1], *names.split()))


def checks(stage, function, *arguments):
    return count(stage, " ".join(CHECKS), function, *arguments)


def lanes(function, *arguments, **settings):
    return of_each_loop("choose_lanes", lanes_of_loop, function, *arguments, **settings)


def parallel_marks(function, *arguments, **settings):
    def is_marked(loop):
        return PARALLEL.is_on(loop)

    return of_each_loop("parallelise", is_marked, function, *arguments, **settings)
