"""A refusal quotes the line at fault, and its advice fits the fault."""

import heapq

import numpy as np
import pytest

from ngjit import UnsupportedError, ngjit

X = np.array([2.0, -1.0, 3.0])


def fills_bytes(x):
    found = bytearray()
    for item in x:
        if item > 0:
            found.append(1)  # here
    return len(found)


def pushes_objects(x):
    heap = x.dtype.name.split()
    while x.sum() > len(heap):
        heapq.heappush(heap, "a")  # here


def steps_an_iterator(x):
    labels, total = iter((1, 2, 3)), 0
    if x[0] > 0:
        total += next(labels)  # here
    return total


def sums_along_a_chosen_axis(x):
    axis = 0 if x[0] > 0 else 1
    table = np.outer(x, x)
    return table.sum(axis=axis)  # here


def keeps_an_object(x):
    class Box:
        size = 1

    box = Box()
    if x[0] > 0:
        box = Box()
    return box.size  # here


def makes_a_text(x):
    return "{:.1f}".format(x[0]).upper()  # here  # noqa: UP032


@pytest.mark.parametrize(
    ("function", "reason", "remedy"),
    [
        (fills_bytes, "with bytearray.append", "Keep what changes"),
        (pushes_objects, "with heappush", "Make it with a display"),
        (steps_an_iterator, "advances an iterator with next", "Loop over the items"),
        (sums_along_a_chosen_axis, "must be a constant", "pass it as an argument"),
        (keeps_an_object, "is a new Box object", "a tuple or a dataclass"),
        (makes_a_text, "turned into text", "straight to print"),
    ],
)
def test_the_line_and_the_advice(function, reason, remedy):
    with pytest.raises(UnsupportedError) as caught:
        ngjit(function)(X)
    error = caught.value
    assert "# here" in error.where.text and reason in error.reason and remedy in error.remedy
