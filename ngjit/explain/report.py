"""What `explain` returns."""

from __future__ import annotations

from ngjit.explain.facts import Facts
from ngjit.explain.page import as_html
from ngjit.explain.text import as_text
from ngjit.passes.settings import KernelReport


class Report:
    """Shows as text in a terminal, and with a picture in a notebook."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    @property
    def kernels(self) -> list[KernelReport]:
        """One for each pass over memory. One inside a compiled loop is listed once."""
        return list(self._facts.findings.kernels)

    @property
    def host_calls(self) -> list[str]:
        """The name of each call that runs in Python."""
        return [each.name for each in self._facts.outline.host_calls]

    @property
    def scratch_bytes(self) -> int:
        """The memory for temporaries of a size known beforehand, on all threads together."""
        return self._facts.scratch_bytes

    def __repr__(self) -> str:
        return as_text(self._facts)

    def _repr_html_(self) -> str:
        return as_html(self._facts)
