"""Looping over an object that a host call made, such as a progress bar around a range.

The loop is unrolled over the items that a trial gives. Each run draws the real items one by one,
so that the object's own work is done in order, and checks that they are the same.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError
from ngjit.frontend.control.loops import MAX_UNROLLED_OPERATIONS
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.recording.registry import ITERATE, rule
from ngjit.rules.host.cells import fill_cell, new_cell
from ngjit.rules.host.made import MadeObject
from ngjit.rules.host.trials.isolation import Effects, isolated
from ngjit.rules.host.trials.probing import spare
from ngjit.rules.host.words import Words, object_in, read_word

_END = object()


@rule(ITERATE)
def iterate(made: MadeObject) -> Iterator[Any]:
    name = type(made.model_).__name__
    refusal = UnsupportedError(
        f"A loop over a {name} needs its items to be the same numbers or strings at every call.",
        "Loop over a range, or over an array that its own methods give.",
    )
    with isolated(Effects()), not_tracing():
        items = list(itertools.islice(spare(made, made.model_), MAX_UNROLLED_OPERATIONS))
    kinds = (int, float, str) if made.is_of_constants_ else (str,)  # such as a table's columns
    if not all(type(each) in kinds for each in items) or not (items or made.is_of_constants_):
        raise refusal
    cell = new_cell()
    words = Words([cell])
    read = words.object_at(made.address_())
    words.emit(HostCall(f"{name}.__iter__", lambda at: fill_cell(read_word(at, 0), iter(read(at)))))

    def draw(expected: Any) -> bool:
        def check(at: int) -> None:
            found = next(object_in(read_word(at, 0)), _END)
            if repr(found) != repr(expected):
                raise refusal

        Words([cell]).emit(HostCall(f"{name}.__next__", check))
        return expected is not _END

    return itertools.takewhile(draw, [*items, _END])
