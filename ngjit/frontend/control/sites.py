"""Where a loop or a branch stands in the source, and giving up on compiling it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from mlir import ir

from ngjit.errors import Reason, SourceLine, is_algorithm_file, user_line
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Lessons, Retrace
from ngjit.ir.operations import ancestors

Position = tuple[int, int]


class Site(NamedTuple):
    file: str
    line: int
    column: int
    algorithm: SourceLine | None = None  # where it stands in the library that this line calls

    @classmethod
    def of(cls, position: Position, body: Callable[..., Any]) -> Site:
        file, (line, column) = body.__code__.co_filename, position
        if is_algorithm_file(file) and (caller := user_line()):
            return cls(*caller, column, SourceLine(file, line))
        return cls(file, line, column)

    @property
    def where(self) -> SourceLine:
        return SourceLine(self.file, self.line)

    def location(self) -> ir.Location:
        """Columns count from 1 here; other operations and the library's have column 0: no site."""
        current_graph().operation_count += 1
        return ir.Location.file(self.file, self.line, 0 if self.algorithm else self.column + 1)

    @property
    def obstacle(self) -> str | None:
        """Why this loop or branch must run at trace time, if it must."""
        return current_graph().lessons.unrolled.get(self)

    def give_up(self, reason: str, is_of_types: bool = False) -> NoReturn:
        """Trace again, running this loop or branch at trace time. `reason` is a sentence."""
        if self.obstacle is not None:
            raise Reason(reason).error(self.where)
        lessons = current_graph().lessons
        lessons.unrolled[self] = reason
        if is_of_types:
            lessons.tagged.setdefault(self, False)
        raise Retrace

    @property
    def has_variants(self) -> bool:
        return current_graph().lessons.tagged.get(self, False)

    @contextmanager
    def deciding(self, subject: str) -> Iterator[None]:
        """If `subject` turns out to depend on data, the error tells why it was needed."""
        try:
            yield
        except NeedsConstant as need:
            if need.reads_data and current_graph().lessons.fall_back_on_variants():
                raise Retrace from None
            if self.obstacle is not None:
                need.cause = self.obstacle
                need.error = (
                    Reason(self.obstacle)
                    .within(
                        f"{{}} That works only if {subject} on line {self.line} is known when the "
                        "function is compiled, but it depends on the data."
                    )
                    .error(self.where)
                )
            raise


def unroll_origin(need: NeedsConstant, lessons: Lessons) -> bool:
    """Have the next trace run a loop or a branch that `need` comes from. False if there is none.

    One goes at a time, the innermost first, since that often makes the rest needless.
    """
    for op in sorted(need.control_flow, key=lambda op: -len(list(ancestors(op)))):
        place = op.location
        if place.is_a_file() and place.start_col:
            site = Site(place.filename, place.start_line, place.start_col - 1)
            if site not in lessons.unrolled:
                where = f" on line {need.error.where.line}" if need.error.where else ""
                reason = f"{need.purpose}{where} must be a constant."
                reason = f"{lessons.reshaped.get(site, '')} {reason}".lstrip()
                lessons.unrolled[site] = need.cause or Reason(
                    reason, need.error.remedy, need.error.where
                )
                return True
    return False
