"""The user's variables, reached through closure cells, and the marks that they may hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from types import CellType
from typing import Any, NoReturn

from ngjit.errors import Reason, UnsupportedError, user_line
from ngjit.frontend.control.sites import Site
from ngjit.frontend.recording.graph import check
from ngjit.frontend.source.nodes import HOOK_PREFIX, RESULT
from ngjit.frontend.values.variant import narrowed
from ngjit.immutable import immutable
from ngjit.ir.scalar import Val

CHOICE = "_ngjit_choice"  # holds the value of a conditional expression, `and` or `or`
_TITLES = {RESULT: "The result", CHOICE: "The value of the expression"}


class Mark:
    """Stands in a variable that has no plain value."""

    def resolve(self) -> Any:
        raise NotImplementedError


class _Irrelevant(Mark):
    """Nothing reads the variable on this path, so it merges with anything."""

    def resolve(self) -> NoReturn:
        raise UnsupportedError(
            "This variable is read in a way that ngjit could not foresee.",
            "Give it a value before the loop or the branch that sets it.",
        )


IRRELEVANT = _Irrelevant()


@immutable()
class Unbound(Mark):
    name: str

    def error(self) -> UnboundLocalError:
        return UnboundLocalError(
            f"cannot access local variable {self.name!r} where it is not associated with a value"
        )

    def resolve(self) -> NoReturn:
        raise self.error()


@immutable(eq=False)
class MaybeBound(Mark):
    is_bound: Val
    value: Any
    otherwise: Unbound

    def resolve(self) -> Any:
        check(self.is_bound, self.otherwise.error)
        return self.value


@immutable()
class Conflict(Mark):
    """The paths that meet at `site` left values that no one variable can hold."""

    site: Site
    reason: str = field(compare=False)
    is_of_types: bool = field(default=False, compare=False)  # so a variant could hold them

    def resolve(self) -> NoReturn:
        self.site.give_up(Reason(self.reason, where=user_line()), self.is_of_types)


def read(value: Any) -> Any:
    return narrowed(value.resolve() if issubclass(type(value), Mark) else value)


def bind(reader: Callable[[], Any], value: Any) -> Any:
    """`name := value` from inside a lambda, given `lambda: name`."""
    (variable,) = (each for each in variables_of(reader) if not each.is_hook)
    variable.value = value
    return value


class Variable:
    """Something that a loop or a branch can rebind."""

    name: str
    value: Any

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, f"The variable {self.name!r}")


class CellVariable(Variable):
    """Only these may keep a mark, since only their reads resolve it."""

    def __init__(self, name: str, cell: CellType) -> None:
        self.name, self.cell = name, cell
        self._unbound = Unbound(name)

    @property
    def value(self) -> Any:
        try:
            return self.cell.cell_contents
        except ValueError:
            return self._unbound

    @value.setter
    def value(self, value: Any) -> None:
        if value is not self.value:
            self.cell.cell_contents = value

    @property
    def is_hook(self) -> bool:
        return self.name.startswith(HOOK_PREFIX)


def new_variable(name: str, value: Any = IRRELEVANT) -> CellVariable:
    return CellVariable(name, CellType(value))


def variables_of(function: Callable[..., Any]) -> list[CellVariable]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return [CellVariable(name, cell) for name, cell in cells]
