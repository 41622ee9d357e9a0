"""The race's results, and the tables made of them."""

from dataclasses import dataclass
from math import inf
from statistics import geometric_mean, median

from bench.engines import ENGINES
from bench.tables import cell, duration, size, table, times
from bench.worker import Measurement

NOISY = 1.25  # a median turn this much slower than the best one casts doubt on both


@dataclass
class Row:
    name: str
    results: dict[str, Measurement]
    limit: str = ""  # "memory" or "FMA", whichever allows less
    limit_seconds: float = 0.0

    def seconds(self, engine):
        return self.results[engine].seconds if engine in self.results else None

    def speed_up(self, over, engine="ngjit"):
        theirs, ours = self.seconds(over), self.seconds(engine)
        return theirs / ours if theirs and ours else None

    @property
    def best_peer(self):
        peers = [engine for engine in self.results if engine != "ngjit" and self.seconds(engine)]
        return min(peers, key=self.seconds, default=None)

    @property
    def lead(self):
        return self.speed_up(self.best_peer)


def engines_in(rows):
    return [engine for engine in ENGINES if any(engine in row.results for row in rows)]


def suite_report(title, rows):
    sections = [f"## {title}: time per call", _times(rows), *_summary(rows)]
    return "\n\n".join([*sections, f"## {title}: first call", _first_calls(rows), *_remarks(rows)])


def _times(rows):
    engines = engines_in(rows)
    header = ["workload", *engines, "vs NumPy", "vs best peer", "kernels", "scratch", "of limit"]
    lines = [
        [
            row.name,
            *(cell(row.results.get(engine)) for engine in engines),
            times(row.speed_up("numpy")),
            f"{times(row.lead)} {row.best_peer}" if row.lead else "",
            *_structure(row),
        ]
        for row in rows
    ]
    columns = [column for column in zip(header, *lines, strict=True) if any(column[1:])]
    header, *lines = zip(*columns, strict=True)
    return table(header, lines)


def _structure(row):
    if not row.seconds("ngjit"):
        return "", "", ""
    facts = row.results["ngjit"].facts
    host_calls = f" + {facts['host_calls']} host calls" if facts["host_calls"] else ""
    share = f"{row.limit_seconds / row.seconds('ngjit'):.0%} {row.limit}" if row.limit else ""
    return f"{facts['kernels']}{host_calls}", size(facts["scratch_bytes"]), share


def _summary(rows):
    raced = [row for row in rows if row.lead]
    if not raced:
        return
    worst = min(raced, key=lambda row: row.lead)
    lines = [
        f"- over the best peer: {times(geometric_mean(row.lead for row in raced))} on "
        f"{len(raced)} of {len(rows)}; the median is {times(median(row.lead for row in raced))}, "
        f"and the lowest is {worst.name}, {times(worst.lead)}"
    ]
    for engine in engines_in(rows)[1:]:
        if ratios := [ratio for row in rows if (ratio := row.speed_up(engine))]:
            lines.append(f"- over {engine}: {times(geometric_mean(ratios))} on {len(ratios)}")
    yield "Geometric means of ngjit's speed-up:\n\n" + "\n".join(lines)


def _first_calls(rows):
    engines = engines_in(rows)

    def median_of(engine):
        seconds = [row.results[engine].first_call for row in rows if row.seconds(engine)]
        return duration(median(seconds)) if seconds else ""

    lines = [
        [row.name, *(cell(row.results.get(engine), "first_call") for engine in engines)]
        for row in rows
    ]
    return table(["workload", *engines], [*lines, ["median", *map(median_of, engines)]])


def _remarks(rows):
    lines = []
    for row in rows:
        for engine, result in row.results.items():
            if result.failure == "wrong" or (result.failure and engine == "ngjit"):
                lines.append(f"- {engine} on {row.name}: {result.reason}")
    if lines:
        yield "Failures:\n\n" + "\n".join(lines)
    noisy = [
        f"{row.name} ({engine})"
        for row in rows
        for engine in ("ngjit", row.best_peer)
        if row.seconds(engine) and median(row.results[engine].turns) > NOISY * row.seconds(engine)
    ]
    noisy += [
        f"{row.name} (limit)" for row in rows if row.limit_seconds > (row.seconds("ngjit") or inf)
    ]
    if noisy:
        yield f"Noisy, so worth another run or more `--turns`: {', '.join(noisy)}."
