"""The report as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from ngjit.explain.facts import Facts
from ngjit.explain.sections import Entry, place_text, sections, summary, title

WIDTH = 100


def as_text(facts: Facts) -> str:
    lines = [title(facts), summary(facts)]
    for section in sections(facts):
        lines += [
            "",
            section.title,
            *(line for each in section.entries for line in entry_lines(each)),
        ]
    return "\n".join(map(printable, lines))


def entry_lines(entry: Entry) -> Iterator[str]:
    start = f"  {entry.label}. " if entry.label else "  "
    yield from textwrap.wrap(
        entry.says, WIDTH, initial_indent=start, subsequent_indent=" " * len(start)
    )
    indent = " " * (len(start) + 2 * bool(entry.says))
    width = max((len(place_text(line)) for line in entry.lines), default=0)
    for line in entry.lines:
        yield f"{indent}{place_text(line):<{width}}  {line.text}".rstrip()


def printable(text: str) -> str:
    """Control characters in the user's text are shown, not obeyed."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
