"""Finding the rule for a call that draws. Without one, it is a host call."""

from __future__ import annotations

import inspect
import random
from typing import Any

from ngjit.frontend.outside.effects import owner_of
from ngjit.rules.common.algorithms import has_room
from ngjit.rules.random.arguments import DRAWS, UnusualError
from ngjit.rules.random.streams import Stream, Twister


def compiled_draw(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of a generator's method, bound or not, or else NotImplemented."""
    generator, name = owner_of(function), getattr(function, "__name__", "")
    if generator is None and args and getattr(args[0].__class__, name, None) is function:
        generator, args = args[0], args[1:]
    kind = generator.__class__  # a subclass may draw in a way of its own
    implementation = DRAWS.get((kind, name))
    if implementation is None or not has_room():
        return NotImplemented
    try:
        inspect.signature(implementation).bind(generator, *args, **kwargs)
    except TypeError:
        return NotImplemented
    stream = Twister(generator) if kind is random.Random else Stream(generator)
    try:
        return implementation(stream, *args, **kwargs)
    except UnusualError:
        return NotImplemented
