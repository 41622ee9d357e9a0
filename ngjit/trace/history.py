"""What tracing has learnt about a function, and the signal to trace it again with that."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ngjit.signature import Source


class Retrace(BaseException):
    """The history has grown: start again. The user's handlers let this pass."""


@dataclass
class History:
    specialised: set[Source] = field(default_factory=set)
    """Scalar inputs that are needed as constants, so each value is a signature of its own."""
    seen: dict[Source, str] = field(default_factory=dict)
    """The first value of each outside scalar, as its `repr`."""
    varying: set[Source] = field(default_factory=set)
    """Outside scalars that have been seen to change, and so are run-time values."""
    packages: set[str] = field(default_factory=set)
    """Those of decorated functions, which are the user's code even if they are installed."""
    reshaped: dict[Hashable, str] = field(default_factory=dict)
    """Loops and branches that leave an array with no single shape, each with a sentence on it."""
    unrolled: dict[Hashable, str] = field(default_factory=dict)
    """Loops and branches that run at trace time, each with the reason."""
