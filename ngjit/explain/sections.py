"""The report's words, which the text and the HTML both lay out."""

from __future__ import annotations

import collections
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from ngjit.errors import SourceLine
from ngjit.explain.facts import Facts
from ngjit.passes.settings import KernelReport

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


@dataclass(frozen=True)
class Entry:
    """A statement, and the user's lines that it is about."""

    says: str
    lines: list[SourceLine] = field(default_factory=list)
    label: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    entries: list[Entry]


def size_text(size: int | None) -> str:
    if size is None:
        return "run-time size"
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.{1 if power else 0}f} {_UNITS[power]}"


def place_text(line: SourceLine) -> str:
    return f"{os.path.basename(line.file)}:{line.line}"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def title(facts: Facts) -> str:
    return f"{facts.name}({', '.join(facts.outline.arguments)})"


def summary(facts: Facts) -> str:
    kernels, calls = len(facts.findings.kernels), len(facts.outline.host_calls)
    return f"{counted(kernels, 'kernel')} and {counted(calls, 'host call')}, for {facts.target.cpu}"


def sections(facts: Facts) -> list[Section]:
    findings, outline = facts.findings, facts.outline
    kernels = [
        Entry(kernel_text(kernel, facts.threads), sorted(set(kernel.lines)), str(number))
        for number, kernel in enumerate(findings.kernels, 1)
    ]
    loops = [Entry("", outline.loops)] if outline.loops else []
    calls = sorted(outline.host_calls, key=lambda each: each.loop is None)
    named = [
        (each.line, "; ".join(filter(None, (each.name, _within(each.loop))))) for each in calls
    ]
    everything = [
        Section("Host calls, which run in Python and hold the GIL", _tally(named)),
        Section("Kernels, each one pass over memory", kernels),
        Section("Where fusion ends, and an array is stored whole", _tally(findings.fusion_ends)),
        Section("Compiled loops", loops),
        Section("Unrolled loops, whose every iteration is compiled", list(_unrolled(facts))),
        Section("Memory", list(_memory(facts))),
        Section(f"Compile time: {_milliseconds(sum(facts.seconds.values()))}", [_stages(facts)]),
    ]
    return [section for section in everything if section.entries]


def kernel_text(kernel: KernelReport, threads: int) -> str:
    shapes = dict.fromkeys(map(_shape_text, kernel.shapes))
    facts = [
        f"loops over {', '.join(shapes)}" if shapes else "",
        f"tiles of {', '.join(map(str, kernel.tiles))}" if kernel.tiles else "no tiles",
        "packed operands" if kernel.packs_operands else "",
        f"vectors of {kernel.vector_width}" if kernel.vector_width > 1 else "scalar",
        counted(threads if kernel.is_parallel else 1, "thread"),
        _within(kernel.loop),
    ]
    return "; ".join(filter(None, facts))


def _within(loop: SourceLine | None) -> str:
    return f"inside the loop at {place_text(loop)}" if loop else ""


def _shape_text(shape: tuple[int | None, ...]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape) or "1"


def _tally(findings: list[tuple[SourceLine | None, str]]) -> list[Entry]:
    """An unrolled loop finds the same thing many times."""
    return [
        Entry(says if count == 1 else f"{says} ({count} times)", [line] if line else [])
        for (line, says), count in collections.Counter(findings).items()
    ]


def _unrolled(facts: Facts) -> Iterator[Entry]:
    for where, reason, iterations, operations in facts.outline.unrolled:
        cost = f"{counted(iterations, 'iteration')} became {counted(operations, 'operation')}"
        yield Entry(f"{cost}. {reason}", [where])


def _memory(facts: Facts) -> Iterator[Entry]:
    needs, numpy_bytes = facts.findings.needs, facts.findings.numpy_bytes
    yield Entry(
        f"{size_text(facts.scratch_bytes)} of scratch; NumPy would allocate about "
        f"{size_text(numpy_bytes)} of temporaries"
        + (", counting loops once" if facts.outline.loops else "")
    )
    if needs.thread_bytes and needs.is_parallel:
        threads = counted(facts.threads, "thread")
        yield Entry(f"of that, {size_text(needs.thread_bytes)} for each of {threads}")
    if needs.reserve_sites:
        yield Entry(f"and room for {counted(needs.reserve_sites, 'array')} of run-time size")


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms"


def _stages(facts: Facts) -> Entry:
    """The stages between these two mean nothing that a user can act on."""
    tracing, llvm = (facts.seconds.get(each, 0) for each in ("traced", "machine code"))
    passes = sum(facts.seconds.values()) - tracing - llvm
    parts = {"tracing": tracing, "passes": passes, "machine code": llvm}
    return Entry(", ".join(f"{name} {_milliseconds(each)}" for name, each in parts.items()))
