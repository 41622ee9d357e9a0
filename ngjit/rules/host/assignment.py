"""Arrays that a host call assigns to an object's attribute, where they outlive the call."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import source_of
from ngjit.frontend.calls.libraries import forbid_writes
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.rules.host.objects import Located
from ngjit.rules.host.recipes import Recipe
from ngjit.rules.host.trials.probing import Request
from ngjit.trees import map_leaves

_copy = functools.partial(np.array, order="K")


class _Given(list[weakref.ref[Buffer]]):
    """The buffers that objects have copies of."""


def give_away_arrays(request: Request) -> None:
    """An outside array goes as itself. Any other is copied, since its buffer dies with the call."""

    def given(leaf: Any) -> Any:
        if not isinstance(leaf, TracedArray):
            return leaf
        if source := source_of(leaf):
            return Located(source)
        forbid_writes(leaf, "An assignment to an attribute")
        current_graph().own(_Given).append(weakref.ref(leaf.buffer))
        return Recipe(_copy, (leaf,), {})

    request.args = map_leaves(given, request.args)


def refuse_stale_arrays(changer: str) -> None:
    if any(buffer() is not None for buffer in current_graph().own(_Given)):
        raise UnsupportedError(
            f"{changer} changes an object after an array of the function was assigned to one.",
            "Assign a copy of that array.",
        )
