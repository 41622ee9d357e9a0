"""Objects of the user's classes as items and as nodes, against Python's own."""

import heapq
from dataclasses import astuple, dataclass, field

import numpy as np
import pytest

from ngjit import UnsupportedError, ngjit

X = np.random.default_rng(0).integers(-20, 20, 30) / 4


@dataclass(order=True)
class Job:
    due: float
    runs: int = field(default=0, compare=False)

    def postpone(self):
        self.due += 2
        self.runs += 1


def test_a_change_shows_wherever_the_object_is_held():
    def schedule(x):
        jobs, queue = [Job(v) for v in x if v < 0], []
        for job in jobs:
            heapq.heappush(queue, job)
        while queue[0].due < 1:
            queue[0].postpone()
            heapq.heapreplace(queue, queue[0])
        return jobs, queue

    (jobs, queue), expected = ngjit(schedule)(X), schedule(X)
    assert list(map(astuple, jobs + queue)) == list(map(astuple, expected[0] + expected[1]))
    assert set(map(id, jobs)) == set(map(id, queue))


@dataclass
class Node:
    key: float
    left: object
    right: object


def test_recursion_builds_a_tree_of_objects_but_not_of_tuples():
    def tree(x, make):
        if not len(x):
            return None
        half = len(x) // 2
        return make(x[half], tree(x[:half], make), tree(x[half + 1 :], make))

    def positive(x, make):
        return tree(x[x > 0], make)

    assert ngjit(positive)(X, Node) == positive(X, Node)
    with pytest.raises(UnsupportedError, match="tuples that nest"):
        ngjit(positive)(X, lambda *parts: parts)


class Member:
    def __init__(self, value, latest):
        self.value, latest[0] = value, self


def test_an_object_that_stores_itself_is_refused():
    def enrol(x):
        latest, members = [None], []
        first = Member(x[0], latest)
        for v in x[x > 0]:
            members.append(first)
            first.value = v
        return latest[0].value

    with pytest.raises(UnsupportedError):
        ngjit(enrol)(X)
