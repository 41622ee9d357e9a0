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
    unrolled: dict[Hashable, str] = field(default_factory=dict)
    """Loops and branches that run at trace time, each with the reason."""
