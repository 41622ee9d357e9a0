"""When a string stops being a constant: once run-time code reads its characters."""

from __future__ import annotations

from typing import Any

from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.recording.constants import MAX_UNROLLED_TRIPS
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.recording.registry import FUNCTIONS, TEXT

# A loop over a shorter constant, such as an alphabet, mostly builds other constants.
MAX_UNROLLED_CHARACTERS = 128


def read_as_text(string: Any, is_index_unknown: bool = False) -> Any:
    """A run-time string with these contents, or None if Python should go through it now.

    If it may be an argument, or be made from one as by `upper`, tracing starts again without
    the arguments' values.
    """
    lessons, arguments = current_graph().lessons, current_inputs().constant_texts
    if lessons.avoids_containers:
        return None
    is_long = len(string) > MAX_UNROLLED_TRIPS
    if any(is_long or len(each) == len(string) for each in arguments):
        lessons.reads_texts = True
        raise Retrace
    is_wanted = is_index_unknown or len(string) > MAX_UNROLLED_CHARACTERS
    return FUNCTIONS[TEXT](string) if is_wanted else None


def may_involve_text(function: Any) -> bool:
    """Might a call of this library function take a run-time string, or make one?"""
    lessons = current_graph().lessons
    if lessons.has_texts or lessons.avoids_containers:
        return lessons.has_texts
    return function is chr or (
        bool(lessons.containers) and getattr(function, "__name__", "") == "join"
    )
