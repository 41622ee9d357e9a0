"""What `profile` returns: the time of one call by source line, costliest first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import tostring

from ngjit.errors import SourceLine
from ngjit.explain.facts import Facts
from ngjit.explain.markup import add
from ngjit.explain.page import add_entry, page
from ngjit.explain.picture import COLOURS
from ngjit.explain.sections import Entry, title
from ngjit.explain.text import entry_lines, printable
from ngjit.passes.facts.probes import Probe

MAX_ROWS = 20
_BAR_EMS = 16
_COLOURS = {"kernel": "result", "loop": "argument", "host call": "scratch"}


@dataclass
class Row:
    """The kernels, the loops or the calls of one function that stand on some lines."""

    kind: str
    name: str = ""
    lines: list[SourceLine] = field(default_factory=list)
    seconds: float = 0.0  # without the rows inside it
    count: int = 0
    bytes: int = 0
    operations: int = 0


class Profile:
    """Shows as text in a terminal, and with bars in a notebook."""

    def __init__(self, name: str, facts: Facts | None, seconds: float, result: Any) -> None:
        self.seconds, self.result = seconds, result
        self._title = f"{title(facts) if facts else name} took {_duration(seconds)}"
        rows = _rows(facts) if facts else []
        rest = "guards, allocation and other code" if facts else "plain NumPy, by fallback=True"
        rows.append(Row(rest, seconds=max(seconds - sum(each.seconds for each in rows), 0)))
        self._rows = sorted(rows, key=lambda row: -row.seconds)

    def _shown(self) -> list[Row]:
        others = self._rows[MAX_ROWS:]
        rest = Row(f"{len(others)} more", seconds=sum(each.seconds for each in others))
        return self._rows[:MAX_ROWS] + [rest] * bool(others)

    def _entry(self, row: Row) -> Entry:
        share = row.seconds / self.seconds
        return Entry(f"{_duration(row.seconds)} ({share:.0%}): {_description(row)}", row.lines)

    def __repr__(self) -> str:
        lines = [line for row in self._shown() for line in entry_lines(self._entry(row))]
        return "\n".join(map(printable, [self._title, "", *lines]))

    def _repr_html_(self) -> str:
        root = page(self._title)
        for row in self._shown():
            line = add(root, "div", style="display: flex; gap: 0.8em; margin-top: 0.4em")
            track = add(line, "div", style=f"width: {_BAR_EMS}em; flex: none")
            colour = COLOURS.get(_COLOURS.get(row.kind, ""), "grey")
            length = f"width: {row.seconds / self.seconds:.1%}; min-width: 1px"
            add(
                track,
                "div",
                style=f"{length}; height: 1em; margin-top: 0.25em; background: {colour}",
            )
            add_entry(add(line, "div"), self._entry(row))
        return tostring(root, encoding="unicode", method="html")


def _probes(parent: Probe) -> Iterator[Probe]:
    for each in parent.inner:
        yield each
        yield from _probes(each)


def _rows(facts: Facts) -> list[Row]:
    """A loop that was unrolled or versioned has several probes for one line."""
    assert facts.findings.profile
    groups: dict[tuple[str, str, tuple[SourceLine, ...]], list[Probe]] = defaultdict(list)
    for probe in dict.fromkeys(_probes(facts.findings.profile)):
        name = probe.name and facts.outline.callees[int(probe.name)]
        groups[probe.kind, name, tuple(sorted(set(probe.lines)))].append(probe)
    rows = []
    for (kind, name, lines), probes in groups.items():
        inner = sum(each.counters.nanoseconds for probe in probes for each in probe.inner)
        nanoseconds, *totals = (
            sum(getattr(probe.counters, counter) for probe in probes)
            for counter in ("nanoseconds", "count", "bytes", "operations")
        )
        if nanoseconds:
            rows.append(Row(kind, name, list(lines), max(nanoseconds - inner, 1) / 1e9, *totals))
    return rows


def _description(row: Row) -> str:
    unit = "iteration" if row.kind == "loop" else "run"
    facts = [
        f"{row.kind} {row.name}".rstrip(),
        f"{row.count:,} {unit}{'s' * (row.count > 1)}" if row.count else "",
        f"{_prefixed(row.bytes / row.seconds)}B/s" if row.bytes else "",
        f"{_prefixed(row.operations / row.seconds)} operations/s" if row.operations else "",
    ]
    return ", ".join(filter(None, facts))


def _prefixed(number: float) -> str:
    power = min(len(f"{number:.0f}") - 1, 14) // 3
    return f"{number / 1000**power:.3g} {' kMGT'[power].strip()}"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.1f} {unit}"
