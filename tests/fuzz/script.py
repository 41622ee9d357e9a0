"""A generated module and a sequence of calls of its function, as plain text."""

import re
import textwrap
from dataclasses import dataclass, field

CALL = "program("


@dataclass(frozen=True)
class Script:
    """Plain Python is its oracle, call by call and bit for bit."""

    module: str  # defines `program`, and whatever that reads
    lines: tuple[str, ...]  # calls of `program`, and statements that change its surroundings
    watched: tuple[str, ...] = ()  # expressions for the outside state, compared after each call
    may_refuse: bool = False
    options: dict = field(default_factory=dict)
    cpu: str = "host"

    def source(self):
        return self.module

    def reproducer(self):
        lines = "".join(f"        {line!r},\n" for line in self.lines)
        return (
            "# Run with PYTHONPATH=tests.\n"
            "from fuzz.judge import check\n"
            "from fuzz.script import Script\n\n"
            f'check(Script(\n    """\\\n{self.module.rstrip()}\n""",\n'
            f"    lines=(\n{lines}    ),\n"
            f"    watched={self.watched!r}, may_refuse={self.may_refuse},\n"
            f"    options={self.options!r}, cpu={self.cpu!r},\n"
            "))\n"
        )


def block(header, *parts):
    return header + "\n" + textwrap.indent("\n".join(parts), "    ")


def chosen(random, template):
    """The template with one alternative in place of each `{a;b}`."""
    return re.sub(r"\{(.*?)\}", lambda match: random.choice(match[1].split(";")), template)
