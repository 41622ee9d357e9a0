"""How a variable's values on several paths pass through the results of one `scf` operation.

A form says what the values have in common. What differs is flattened to SSA values on each path,
and the variable is rebuilt from them where the paths meet. Forms hold only IR from outside the
operation, so they outlast an attempt that is erased.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import field
from typing import Any, NamedTuple

from mlir import ir

from ngjit.errors import Reason
from ngjit.frontend.control.sites import Site
from ngjit.frontend.control.state import State
from ngjit.frontend.control.variables import Conflict
from ngjit.frontend.recording.graph import current_graph
from ngjit.immutable import immutable
from ngjit.ir.operations import is_inside

ONE_TYPE = "Give it one type on every path, or use it inside the branches that make it."


class Meeting(NamedTuple):
    """The variable and the place at which forms are joined."""

    title: str
    site: Site
    is_loop: bool
    may_tag: Callable[[], bool]
    """Should other values than numbers become a variant, rather than get a program for each?"""
    place: str = ""  # in words, if it is neither a loop nor a branch

    def conflict(self, problem: str, remedy: str = ONE_TYPE) -> Conflict:
        place = self.place or ("in the loop" if self.is_loop else "after the condition")
        text = f"{self.title} {problem} {place} on line {self.site.line}."
        return Conflict(self.site, Reason(text, remedy))

    def stand_for_several(self, value: Any) -> None:
        """Note that `value` is a new object in place of one of several, which `is` cannot test."""
        current_graph().merged[id(value)] = (
            value,
            self.conflict(
                "has no single identity", "Keep a flag that says which one it is, in place of `is`."
            ),
        )


@immutable()
class Region:
    """The operation that values are leaving, or None for values from before it."""

    op: ir.Operation | None
    state: State | None
    containers: set[int] = field(default_factory=set)  # the new, mutable ones that have left it

    def has_older(self, value: Any) -> bool:
        """Was this Python object there before the operation?"""
        return self.op is None or self.state is None or self.state.existed(value)

    def outlasts(self, value: ir.Value) -> bool:
        return self.op is None or not is_inside(value, self.op)


class Form:
    def flatten(self, value: Any) -> list[ir.Value]:
        """The SSA values for `value`, which has this form or is `IRRELEVANT`."""
        return []

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        raise NotImplementedError

    @property
    def kind(self) -> Any:
        """Forms of one kind can be joined. Those of several become the arms of a variant."""
        raise NotImplementedError

    def admits(self, value: Any) -> bool:
        """Is this the arm for the value, in a variant that has one for it?"""
        raise NotImplementedError

    def join(self, other: Any, meeting: Meeting) -> Form:
        """The form that covers this and another of its kind."""
        raise NotImplementedError

    def with_constant(self, other: Form) -> Form | None:
        """The form that covers this and a constant of another kind, if it takes no variant."""
        return None

    def wants_peeling(self, start: Form, last: Form, has_branches: bool) -> bool:
        """Would a loop be faster with its first iteration apart than with this form throughout?

        `has_branches` tells whether some use of a variant in the loop became a real branch.
        """
        return False


@immutable(eq=False)
class Fixed(Form):
    """The same Python object, or equal ones, on every path."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fixed) and is_same_constant(self.value, other.value)

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        return self.value

    @property
    def kind(self) -> Any:
        return self

    def admits(self, value: Any) -> bool:
        return is_same_constant(self.value, value)

    def join(self, other: Fixed, meeting: Meeting) -> Form:
        return self

    def __str__(self) -> str:
        is_brief = self.value is None or isinstance(self.value, str)
        return repr(self.value) if is_brief else f"a {type(self.value).__name__} object"


def is_same_constant(left: Any, right: Any) -> bool:
    """`repr` tells 0.0 from -0.0, and takes NaN for NaN."""
    if left is right or type(left) is not type(right):
        return left is right
    if issubclass(type(left), float | complex) or type(left).__module__ in ("numpy", "ml_dtypes"):
        return not hasattr(left, "__len__") and repr(left) == repr(right)
    return type(left) in (int, str, bytes, range, Conflict) and bool(left == right)
