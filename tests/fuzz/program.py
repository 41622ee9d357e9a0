"""A generated program as plain text, which can cross to another process or into a bug report."""

import dataclasses
import re
import textwrap
from dataclasses import dataclass, field

WITNESS_SUFFIX = "_seen"


@dataclass(frozen=True)
class Step:
    """One operation. All of its fields are Python source, but `body`."""

    code: str
    requires: str = ""  # false where NumPy's own answer is unspecified
    tolerance: str = ""  # from `tolerances`; like `requires`, it is evaluated before the code
    subject: str = ""  # the variable or view to which the tolerance applies
    witness: str = ""  # the variable that keeps a copy of the subject, if that is inexact
    body: tuple["Step", ...] = ()  # if the code opens a loop or a branch

    def lines(self):
        yield from self.code.splitlines()
        for step in self.body:
            yield from (f"    {line}" for line in step.lines())
        if self.witness:
            yield f"{self.witness} = np.copy({self.subject})"

    def __repr__(self):
        given = [f"{name}={value!r}" for name, value in vars(self).items() if value]
        return f"Step({', '.join(given).removeprefix('code=')})"


@dataclass(frozen=True)
class Program:
    setup: tuple[str, ...]  # assignments to buffers and to the arguments, which may share them
    steps: tuple[Step, ...]
    results: tuple[str, ...] = ()
    options: dict = field(default_factory=dict)
    cpu: str = "host"

    @property
    def parameters(self):
        return [name for name in map(assigned_name, self.setup) if not is_buffer(name)]

    @property
    def witnesses(self):
        return [step.witness for step in self.steps if step.witness]

    @property
    def operation_count(self):
        return sum(max(1, len(step.body)) for step in self.steps)

    def source(self):
        lines = [line for step in self.steps for line in step.lines()]
        lines.append(f"return [{', '.join([*self.results, *self.witnesses])}]")
        body = textwrap.indent("\n".join(lines), "    ")
        return f"def program({', '.join(self.parameters)}):\n{body}\n"

    def reproducer(self):
        def listed(items):
            return "(\n" + "".join(f"        {item!r},\n" for item in items) + "    )"

        return (
            "# Run with PYTHONPATH=tests.\n"
            f"{textwrap.indent(self.source(), '# ')}"
            "from fuzz.judge import check\n"
            "from fuzz.program import Program, Step\n\n"
            "check(Program(\n"
            f"    setup={listed(self.setup)},\n"
            f"    steps={listed(self.steps)},\n"
            f"    results={self.results!r}, options={self.options!r}, cpu={self.cpu!r},\n"
            "))\n"
        )

    def pruned(self):
        """Without the results that nothing defines, and the setup that nothing uses."""
        used, setup = names_in(repr(self.steps)), []
        for line in reversed(self.setup):
            if assigned_name(line) in used:
                setup.insert(0, line)
                used |= names_in(line)
        results = tuple(name for name in self.results if name in used)
        return dataclasses.replace(self, setup=tuple(setup), results=results)


def assigned_name(line):
    return line.partition(" = ")[0]


def is_buffer(name):
    return name.startswith("buffer")


def names_in(text):
    return set(re.findall(r"[a-z_]\w*", text.replace("\\n", " ")))
