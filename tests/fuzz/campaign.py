"""The long run of `make fuzz`: python -m fuzz.campaign [--programs N] [--seed N]."""

import argparse
import secrets
import sys
from collections import Counter

import hypothesis
from fuzz.generator import programs
from fuzz.reduction import reduced
from fuzz.worker import Worker


def for_each_program(count, seed, visit):
    """Visit `count` programs, the same ones for the same seed."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(programs(seed))
    def run(program):
        visit(program)

    run()


def report(worker, program, verdict):
    """A small script that shows the same fault, and what it prints."""
    small = reduced(program, lambda simpler: worker.judge(simpler).fault == verdict.fault)
    details = worker.judge(small).details or verdict.details
    return f"# {verdict.fault}\n{small.reproducer()}\n{details}"


def main():
    parser = argparse.ArgumentParser(description="Compare generated programs with NumPy.")
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    arguments, counts = parser.parse_args(), Counter(agreed=0, unspecified=0, failed=0)
    print(f"seed {arguments.seed}", flush=True)

    def visit(program):
        verdict = worker.judge(program)
        counts[
            "failed" if verdict.fault else "unspecified" if verdict.is_unspecified else "agreed"
        ] += 1
        if verdict.fault:
            print(report(worker, program, verdict), flush=True)

    with Worker() as worker:
        for_each_program(arguments.programs, arguments.seed, visit)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    sys.exit(bool(counts["failed"]))


if __name__ == "__main__":
    main()
