"""What tracing has learnt about a function, and the signal to trace it again with that."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from ngjit.contract.signature import Measure, Source
from ngjit.errors import SourceLine, UnsupportedError

Span = tuple[int, int]
"""A range of addresses."""
Layout = dict[Measure, int]
"""One call's extents and strides, and the ints that it needed as constants."""

EXACT_LAYOUTS = 2  # a function's first ones get code of their own, which is the fastest
MAX_LAYOUTS = 32


class Retrace(BaseException):
    """There is a new lesson: start again. The user's handlers let this pass."""


class Unreached(Exception):
    """Ends the trace of a path on which the program will have stopped already."""


@dataclass
class History:
    """What one compilation of a function leaves for the next."""

    seen: dict[Source, str] = field(default_factory=dict)
    """The first value of each outside scalar, as its `repr`."""
    varying: set[Source] = field(default_factory=set)
    """Outside scalars that have been seen to change, and so are run-time values."""
    packages: set[str] = field(default_factory=set)
    """Those of decorated functions, which are the user's code even if they are installed."""
    layouts: list[Layout] = field(default_factory=list)
    """The distinct ones that were compiled: the first few, and the latest."""
    surprises: dict[Hashable, list[Any]] = field(default_factory=dict)
    """For each host call, the kinds of result that it has given and that no trial had shown."""
    samples: dict[Hashable, dict[int, Any]] = field(default_factory=dict)
    """For each host call that rejects stand-in data, arguments that a program has computed."""
    restarts: int = 0
    """How many calls have started again with one of those."""
    exact_at: SourceLine | None = None
    """Where the latest trace needed a size as a constant, if it did."""
    dynamic: bool | None = None
    fallback: bool = False
    """The options of those names."""

    def note_layout(self, layout: Layout) -> None:
        if layout not in self.layouts:
            self.layouts.append(layout)
            del self.layouts[EXACT_LAYOUTS:-MAX_LAYOUTS]


@dataclass
class Lessons:
    """What one attempt at a trace leaves for the next. Other arguments start afresh."""

    builds_all: bool = False
    """A dry run has not passed a limit, so there is no need for another."""
    avoids_tables: bool = False
    """A constant may have been lost by reading a list as an array, so only data may index one."""
    repeats_calls: bool = False
    """A constant is needed, so guards repeat those host calls that only look something up."""
    trusts_trials: bool = False
    """An extent that may depend on data is needed, so it is taken as the trials show it."""
    makes_objects_late: bool = False
    """A library's object changes at run time, so none can be made while tracing."""
    reads_texts: bool = False
    """A string is subscripted or looped over, so those that are arguments are run-time values."""
    has_texts: bool = False
    """An attempt has made a run-time string, which `avoids_containers` would leave a constant."""
    makes_transposes: bool = False
    """A sparse matrix's transpose is used for more than products, so a host call makes it."""
    expects_sizes: bool = False
    """The arguments go with an input whose size is expected to vary, so theirs are too."""
    distrusts_sizes: bool = False
    """A host call comes after an effect, so its result's shape is not guessed from other sizes."""
    changes_tables: bool = False
    """An array-like object is changed, so a loop reads from such objects in each iteration."""
    calls_numba: bool = False
    """The body of a Numba function may have been refused, so none is inlined."""
    unfollowed: set[Any] = field(default_factory=set)
    """Functions that could not be followed and so are host calls, and whole packages by name."""
    costly: set[Any] = field(default_factory=set)
    """Those of them that were only too long."""
    awaited: set[Any] = field(default_factory=set)
    """Those that are followed however long they are, as they cannot be host calls."""
    changing: dict[int, object] = field(default_factory=dict)
    """By identity, the outside objects that host calls change."""
    unfollowed_managers: dict[int, set[Hashable]] = field(default_factory=dict)
    """The user's context managers that must be entered at run time, and what else each changes."""
    holds_lock: bool = False
    """A Python object is changed under a lock, which must then be held for the whole call."""
    specialised: set[Source] = field(default_factory=set)
    """Scalar inputs that are needed as constants, so each value is a signature of its own."""
    is_exact: bool = False
    """No size may vary."""
    exact: set[Measure] = field(default_factory=set)
    """Sizes that are needed as constants."""
    bounded: dict[Measure, int] = field(default_factory=dict)
    """Sizes whose products could overflow, and how often each one's range has been narrowed."""
    shared_spans: list[Span] = field(default_factory=list)
    """Where a written array overlaps another, so that both need one buffer."""
    reshaped: dict[Hashable, str] = field(default_factory=dict)
    """Loops and branches that leave an array with no single shape, each with a sentence on it."""
    unrolled: dict[Hashable, str] = field(default_factory=dict)
    """Loops and branches that run at trace time, each with the reason."""
    tagged: dict[Hashable, bool] = field(default_factory=dict)
    """Those unrolled for their variables' types; True once that failed, so they get variants."""
    catching: set[Hashable] = field(default_factory=set)
    """The `try` and `with` statements that a run-time exception must go through."""

    promoted: dict[Hashable, bool] = field(default_factory=dict)
    """The places whose containers must be run-time ones; True if one was seen to change in size."""
    containers: dict[Any, Any] = field(default_factory=dict)
    """For each place that makes run-time containers, what they have been seen to hold."""
    growing: set[Hashable] = field(default_factory=set)
    """Loops that may change the length of the run-time list that they go through."""
    tabled: set[Hashable] = field(default_factory=set)
    """Loops over a few numbers or tuples that read them from a table, as unrolling costs much."""
    avoids_containers: bool = False
    """Run-time containers have failed, so all are Python's own, and loops unroll for them."""
    carries_instances: bool = False  # control flow passes on an object of the user's class
    holds_instances: bool = False  # such objects are to be run-time ones

    called: dict[CodeType, None] = field(default_factory=dict)
    """The recursive functions that are called and not inlined, unless they are in `unrolled`."""
    refusal: UnsupportedError | None = None
    """What first kept one of those from being compiled."""

    def call_instead(self, recursive: Iterable[CodeType]) -> bool:
        """Inlining has gone too far. Is there a function left to call?"""
        if not (new := [each for each in recursive if each not in self.called]):
            return False
        self.called |= dict.fromkeys(new)
        self.unrolled, self.tagged, self.specialised = {}, {}, set()  # as they served inlining
        return True

    def become_exact(self) -> None:
        """What was learnt while sizes varied may not be needed now."""
        kept = {
            name: vars(self)[name] for name in ("shared_spans", "avoids_containers", "has_texts")
        }
        vars(self).update(vars(Lessons(is_exact=True, **kept)))

    def copy(self) -> Lessons:
        return Lessons(**{name: copy.copy(value) for name, value in vars(self).items()})

    def fall_back_on_variants(self) -> bool:
        """Unrolling has failed. Is there something to try in its place?"""
        if all(self.tagged.values()):
            return False
        self.tagged = dict.fromkeys(self.tagged, True)
        self.unrolled.clear()
        return True
