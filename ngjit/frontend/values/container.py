"""`Container`: what the front end knows of a list or the like whose contents exist at run time.

The containers themselves are in `ngjit.rules.containers`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ngjit.frontend.recording.graph import current_graph, is_tracing
from ngjit.frontend.values.variant import types_in
from ngjit.trees import map_leaves

_MAX_DEPTH = 4  # of the tuples and lists among a call's arguments in which one is looked for


class Container:
    """Test for this with `isinstance`; against Python's classes, it answers as the real thing."""

    real_type: type

    if not TYPE_CHECKING:
        __class__ = property(lambda self: self.real_type)

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def size_(self) -> Any:
        """Its length, as a Python int that may be traced."""
        raise NotImplementedError

    def truth_(self) -> Any:
        return self.size_() > 0

    def holds_(self, item: Any) -> Any:
        """`item in self`, which may be traced."""
        raise NotImplementedError

    def unpacked_(self, before: int, after: int | None) -> Any:
        """A value for each target of an assignment. `after` counts those after a starred one."""
        raise NotImplementedError

    def is_(self, other: Container) -> Any:
        """`self is other`, which may be traced."""
        raise NotImplementedError

    def counted_(self) -> Any:
        """The `Counted` by which a loop goes through it."""
        raise NotImplementedError

    def form_(self, is_fixed: bool) -> Any:
        """Its `Form`. With `is_fixed`, it is older than the operation that it passes through."""
        raise NotImplementedError

    def array_(self, is_index: bool = False) -> Any:
        """What NumPy converts it to as an operand, or as a subscript."""
        raise NotImplementedError

    def result_(self) -> Any:
        """The `Result` by which it leaves the call."""
        raise NotImplementedError

    def shown_(self) -> Any:
        """What a host call that only prints it is given."""
        raise NotImplementedError

    def shared_array_(self, array: Any, result: Any) -> Any:
        """The `Result` of an array that leaves the call too, and that containers may hold."""
        raise NotImplementedError

    def rule_for_(self, function: Any) -> Callable[..., Any] | None:
        """What to call for a library's function that is given it, if not that function."""
        raise NotImplementedError


class HeldInstance(Container):
    """An object of one of the user's classes."""

    def read_(self, name: str) -> Any:
        raise NotImplementedError

    def write_(self, name: str, value: Any) -> None:
        raise NotImplementedError


class TracedText(Container):
    """A `str` or `bytes`. These are in `ngjit.rules.strings`."""

    def constant_(self) -> Any:
        """The real string. If it is not known yet, tracing starts again so that it will be."""
        raise NotImplementedError

    def origins_(self) -> list[Any]:
        """IR values that it depends on; none if a guard or the trace can tell what it is."""
        raise NotImplementedError

    def hash_(self) -> Any:
        """Python's own hash of it, which may be traced."""
        raise NotImplementedError

    def recipe_(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """A function, and the traced arrays or numbers of which it makes the real string."""
        raise NotImplementedError


class Iteration(NamedTuple):
    """A container adds this to `Graph.iterations` when it gives an item by a count that it took."""

    may_be_outdated: Callable[[], bool]
    """Has anything been traced since that may change its length?"""
    require_current: Callable[[Any], None]
    """Given whether the loop has ended anyway, fail at run time if the length has changed."""


def holds_container(tree: Any) -> bool:
    if not is_tracing():
        return False
    if not (current_graph().lessons.containers or current_graph().lessons.has_texts):
        return False
    return any(issubclass(kind, Container) for kind in types_in((tree,), _MAX_DEPTH))


def with_arrays(tree: Any, is_index: bool = False) -> Any:
    """`tree`, with an array in place of each container."""
    if not holds_container(tree):
        return tree
    return map_leaves(lambda x: x.array_(is_index) if isinstance(x, Container) else x, tree)
