"""The overlap tests, against enumeration: they may be cautious, and must never be wrong."""

import itertools
import random

import numpy as np
import pytest
from mlir import ir
from passes.stages import after

from ngjit.ir.context import ir_session
from ngjit.ir.linear import atom
from ngjit.ir.operations import body, function, walk
from ngjit.ir.sizes import Size, declare_size
from ngjit.ir.types import buffer_type, integer_type
from ngjit.passes.analysis.aliasing import may_alias
from ngjit.passes.analysis.dependence import Span, Touch, may_meet_at, may_overlap, spans_of
from ngjit.passes.kernels.fusion.locate import locate
from ngjit.passes.kernels.model.expr import Affine

ROWS, COLUMNS = 7, 9


@pytest.fixture
def buffer():
    with ir_session():
        module = ir.Module.create()
        yield body(function(module, "f", [buffer_type(ir.F64Type.get(), 1000)])).arguments[0]


def random_view(rng):
    """(offset, strides, extents) of a slice of a matrix, perhaps transposed."""
    view = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    for _ in range(2):
        start, step = rng.randrange(len(view)), rng.choice([1, 1, 2, -1])
        view = view[start::step][: rng.randint(1, COLUMNS)].T
    view = view.T if rng.random() < 0.2 else view
    return int(view[0, 0]), tuple(step // 8 for step in view.strides), view.shape


def items(offset, strides, extents):
    return {offset + int(np.dot(at, strides)) for at in itertools.product(*map(range, extents))}


def touch(buffer, offset, strides, extents):
    return Touch(buffer, True, offset, spans_of(strides, extents))


def test_views_that_share_an_item_may_overlap(buffer):
    rng, apart = random.Random(0), 0
    for _ in range(2000):
        left, right = random_view(rng), random_view(rng)
        if not may_overlap(touch(buffer, *left), touch(buffer, *right)):
            apart += 1
            assert items(*left).isdisjoint(items(*right)), (left, right)
    assert apart > 500


def test_two_columns_do_not_overlap(buffer):
    first, second = (touch(buffer, column, [COLUMNS], [ROWS]) for column in (2, 3))
    assert not may_overlap(first, second)


def test_steps_that_meet_only_in_step_never_meet_otherwise(buffer):
    rng, proved = random.Random(1), 0
    for _ in range(2000):
        left, right = random_view(rng), random_view(rng)
        stride, steps = rng.choice([1, 2, COLUMNS, -COLUMNS, 100]), rng.randint(2, 5)
        touches = touch(buffer, *left), touch(buffer, *right)
        if not any(may_meet_at(*touches, Span(way, 1, steps - 1)) for way in (stride, -stride)):
            proved += 1
            distances = {a - b for a in items(*left) for b in items(*right)}
            assert distances.isdisjoint(stride * n for n in range(1 - steps, steps) if n)
    assert proved > 200


def random_span(rng, extent):
    """(start, step, count) of some items of an axis that is at least 5 long."""
    low, high = rng.randint(0, 2), extent - 1 - rng.randint(0, 2)
    return rng.choice(
        [(low, 1, high - low + 1), (high, -1, high - low + 1), (low, 0, 1), (high, 0, 1), (0, 2, 2)]
    )


def random_window(seed, rows, columns):
    rng = random.Random(seed)
    (top, down, height), (left, across, width) = (random_span(rng, n) for n in (rows, columns))
    return top * columns + left, (down * columns, across), (height, width)


def test_what_is_proved_of_varying_sizes_holds_at_each():
    with ir_session():
        types = [buffer_type(ir.F64Type.get()), *[integer_type(64)] * 2]
        module = ir.Module.create()
        buffer, *sizes = body(function(module, "f", types)).arguments
        for each in sizes:
            declare_size(each, Size(5, 1 << 20, 64))
        proved = 0
        for seed in range(0, 600, 2):
            views = [random_window(each, *map(atom, sizes)) for each in (seed, seed + 1)]
            if not may_overlap(*(touch(buffer, *view) for view in views)):
                proved += 1
                for shape in itertools.product((5, 6, 9), repeat=2):
                    left, right = (items(*random_window(n, *shape)) for n in (seed, seed + 1))
                    assert left.isdisjoint(right), (seed, shape)
    assert proved > 100


def test_a_load_is_located_only_within_what_was_stored(buffer):
    rng, found = random.Random(2), 0
    for _ in range(2000):
        loaded, stored = random_view(rng), random_view(rng)
        if locate(Affine(*loaded[:2]), loaded[2], Affine(*stored[:2]), stored[2]) is not None:
            found += 1
            assert items(*loaded) <= items(*stored)
    assert found > 20


def test_swapped_buffers_differ_and_copied_names_may_not():
    def swapping(old, new, steps):
        for _ in range(steps):
            new[1:] = old[:-1]
            old, new = new, old

    def merging(old, new, steps):
        for step in range(steps):
            new[1:] = old[:-1]
            old, new = new, (old if step % 2 else new)

    for program, expected in ((swapping, False), (merging, True)):
        with after("generic", program, np.ones(20), np.ones(20), 3) as main:
            arguments = body(walk(main, "scf.for")[-1]).arguments
            carried = [each for each in arguments if isinstance(each.type, ir.MemRefType)]
            assert may_alias(*carried) == expected
