"""The long run of `make fuzz`; `python -m fuzz.campaign --help` lists its options."""

import argparse
import contextlib
import itertools
import math
import os
import secrets
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.generator import KINDS, programs
from fuzz.reduction import reduced
from fuzz.worker import FEATURES, OUTCOMES, Worker

REDUCTION_SECONDS = 20  # for one failure
PROGRESS_EVERY = 1000
COLUMNS = ("distinct", *OUTCOMES, "default opt", *FEATURES)


def report(worker, program, verdict, seconds=REDUCTION_SECONDS):
    """A script that shows the same fault, as small as the time allows, and what it prints."""
    deadline, details = time.monotonic() + seconds, [verdict.details]

    def fails(simpler):
        left = deadline - time.monotonic()
        if left <= 0 or (again := worker.judge(simpler, left)).fault != verdict.fault:
            return False
        details.append(again.details)
        return True

    small = reduced(program, fails) if seconds and verdict.fault != "hang" else program
    commented = "".join(f"# {line}\n" for line in details[-1].splitlines())
    return f"# {verdict.fault}\n{small.reproducer()}{commented}"


class Campaign:
    """Hands programs to workers, counts their verdicts and logs every failure."""

    def __init__(self, pending, log, seconds=math.inf, reductions=1):
        self.pending, self.log, self.reductions = pending, log, reductions
        self.counts, self.faults = defaultdict(Counter), Counter()
        self.deadline, self._lock = time.monotonic() + seconds, threading.Lock()

    def run(self, workers):
        with ThreadPoolExecutor(workers) as threads:
            try:
                for future in [threads.submit(self._work) for _ in range(workers)]:
                    future.result()
            finally:
                self.deadline = 0  # so that Ctrl-C stops every thread

    def _work(self):
        with Worker() as worker:
            while time.monotonic() < self.deadline and (drawn := self._draw()):
                kind, program = drawn
                verdict = worker.judge(program)
                if not self.deadline:  # Ctrl-C reaches the worker too, and is no abort
                    return
                repeats = self._count(kind, program, verdict)
                if verdict.fault:
                    seconds = REDUCTION_SECONDS if repeats <= self.reductions else 0
                    text = report(worker, program, verdict, seconds)
                    with self._lock:
                        print(text, file=self.log, flush=True)

    def _draw(self):
        with self._lock:
            return next(self.pending, None)

    def _count(self, kind, program, verdict):
        """Give the number of times that the verdict's fault has been seen."""
        marks = ["distinct", verdict.outcome, *verdict.features]
        marks += ["default opt"] * ("opt_level" not in program.options)
        with self._lock:
            for row in (kind, "all"):
                self.counts[row].update(Counter(marks), seconds=verdict.seconds)
            if verdict.fault:
                self.faults[verdict.fault] += 1
            total = self.counts["all"]
            if total["distinct"] % PROGRESS_EVERY == 0:
                print(f"{total['distinct']} programs, {total['failed']} failed", flush=True)
            return self.faults[verdict.fault]

    def summary(self):
        rows = [["", *COLUMNS, "CPU s each"]]
        for kind in (*KINDS, "all"):
            if counts := self.counts[kind]:
                mean = counts["seconds"] / counts["distinct"]
                rows.append([kind, *(counts[column] for column in COLUMNS), f"{mean:.3f}"])
        table = [f"{row[0]:<7}" + "".join(f"{cell:>12}" for cell in row[1:]) for row in rows]
        return "\n".join([*table, *(f"{n:>6}  {fault}" for fault, n in self.faults.most_common())])


def _arguments():
    parser = argparse.ArgumentParser(description="Compare generated programs with NumPy.")
    add = parser.add_argument
    add("--programs", type=int, default=20_000, help="how many distinct programs to run")
    add("--seed", type=int, default=secrets.randbits(32))
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    add("--workers", type=int, default=os.cpu_count(), help="processes that compile and compare")
    add("--minutes", type=float, default=math.inf, help="start no program after this time")
    add("--log", type=Path, default=Path("build/fuzz-failures.txt"), help="for the failures")
    add("--reductions", type=int, default=1, help="how many failures of each fault to reduce")
    return parser.parse_args()


def main():
    arguments, started = _arguments(), time.monotonic()
    print(f"seed {arguments.seed}; failures go to {arguments.log}", flush=True)
    pending = itertools.islice(programs(arguments.seed, arguments.kinds), arguments.programs)
    arguments.log.parent.mkdir(parents=True, exist_ok=True)
    with arguments.log.open("w") as log, contextlib.suppress(KeyboardInterrupt):
        campaign = Campaign(pending, log, 60 * arguments.minutes, arguments.reductions)
        campaign.run(arguments.workers)
    total = campaign.counts["all"]
    mean = (total["seconds"] + time.process_time()) / max(1, total["distinct"])
    print(campaign.summary())
    print(f"{time.monotonic() - started:.0f} s; {mean:.3f} CPU s a program, writing it included")
    sys.exit(bool(total["failed"]))


if __name__ == "__main__":
    main()
