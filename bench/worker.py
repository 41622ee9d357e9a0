"""Each engine runs in a process of its own, and the engines take turns at a workload.

A burst of noise then spoils one turn of every engine, not every turn of one.
"""

import contextlib
import multiprocessing
import os
import statistics
import tempfile
import time
import timeit
import warnings
from dataclasses import dataclass, field

import numpy as np

from bench import programs
from bench.checking import difference, outputs_under
from bench.engines import ENGINES, VARIANTS
from bench.workloads import Workload

TURNS = 4
WARM_UP_SECONDS = 0.15  # torch is up to ten times slower just after a pause
TURN_SECONDS = 0.1
SAMPLE_SECONDS = 0.001  # shorter calls are timed in batches, to hide the clock's own cost
PATIENCE_SECONDS = 300  # for one answer from a worker

# These pin an old BLAS kernel or limit threads; the race gives each engine the whole machine.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "JAX_COMPILATION_CACHE_DIR", "NGJIT_DISABLE")


@dataclass
class Measurement:
    """One engine on one workload. It has either turns or a failure."""

    first_call: float | None = None
    turns: list[float] = field(default_factory=list)  # the median seconds per call of each
    failure: str | None = None  # "error" or "wrong"
    reason: str = ""
    facts: dict = field(default_factory=dict)

    @property
    def seconds(self):
        """Noise only ever adds time, so the best turn is nearest to the truth."""
        return min(self.turns, default=None)


class EngineError(Exception):
    """The engine raised, crashed or hung."""


class _Session:
    """What a worker's process can be asked."""

    def __init__(self, engine):
        self.bind = (ENGINES | VARIANTS)[engine]

    def start_up(self):
        """Import the engine and compile once, so that no workload pays for either."""
        start = time.perf_counter()
        self.first_call(Workload(programs.quadratic, (np.ones(3), np.ones(3))))
        return time.perf_counter() - start

    def first_call(self, workload):
        self.call = self.bind(workload)
        start = time.perf_counter()
        result = self.call.run()
        return time.perf_counter() - start, self.call.outputs(result)

    def facts(self):
        return self.call.facts()

    def turn(self):
        timer = timeit.Timer(self.call.run)
        warm_up = _sample(timer, 1, WARM_UP_SECONDS)
        if warm_up[-1] > TURN_SECONDS:  # too slow for warming to matter
            return warm_up[-1]
        batch = max(1, round(SAMPLE_SECONDS / min(warm_up)))
        return statistics.median(_sample(timer, batch, TURN_SECONDS))


def _sample(timer, batch, seconds):
    samples, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or not samples:
        samples.append(timer.timeit(batch) / batch)
    return samples


def _serve(engine, connection):
    warnings.simplefilter("ignore")
    session = _Session(engine)
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            request, arguments = connection.recv()
            try:
                connection.send((getattr(session, request)(*arguments), None))
            except Exception as error:
                summary = " ".join(str(error).split())[:200]
                connection.send((None, f"{type(error).__name__}: {summary}"))


class Worker:
    """An engine's process. It starts on the first request, and again after a crash."""

    def __init__(self, engine):
        self.engine, self.process, self.start_up_seconds = engine, None, None

    def ask(self, request, *arguments):
        if self.process is None:
            self._start()
        try:
            self.connection.send((request, arguments))
            if not self.connection.poll(PATIENCE_SECONDS):
                raise TimeoutError
            answer, error = self.connection.recv()
        except (EOFError, OSError) as cause:
            self.close()
            has_hung = isinstance(cause, TimeoutError)
            raise EngineError("its process hung" if has_hung else "its process died") from None
        if error:
            raise EngineError(error)
        return answer

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(self.engine, theirs))
        self.process.start()
        theirs.close()
        try:
            self.start_up_seconds = self.ask("start_up")
        except EngineError as error:
            raise SystemExit(f"{self.engine} does not start: {error}") from None

    def close(self):
        if self.process is not None:
            self.connection.close()
            self.process.join(timeout=5)
            self.process.kill()
            self.process = None


@contextlib.contextmanager
def cold_caches():
    """Workers that start inside find empty disk caches and no limit on their threads."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="ngjit-bench-") as folder:
        for name in before:
            if name in _UNSET or name.endswith("_NUM_THREADS"):
                del os.environ[name]
        os.environ["NGJIT_CACHE_DIR"] = os.path.join(folder, "ngjit")
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(folder, "torch")
        os.environ["JAX_PLATFORMS"] = "cpu"
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextlib.contextmanager
def workers_for(engines):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Worker(engine))) for engine in engines]


def measure(workload, workers, turns=TURNS):
    """Check each engine's result, then time those that are right. Engine -> `Measurement`."""
    expected = outputs_under(workload.function, workload)
    results = {worker.engine: Measurement() for worker in workers}
    for worker in workers:
        result = results[worker.engine]
        with _recording_errors(result):
            result.first_call, actual = worker.ask("first_call", workload)
            # A peer may widen: Numba takes float32 times a Python float to float64.
            reason = difference(actual, expected, same_dtype="ngjit" in worker.engine)
            if reason and not (workload.has_global_draws and "numba" in worker.engine):
                result.failure, result.reason = "wrong", reason
            result.facts = worker.ask("facts")
    for _ in range(turns):
        for worker in workers:
            if not (result := results[worker.engine]).failure:
                with _recording_errors(result):
                    result.turns.append(worker.ask("turn"))
    return results


@contextlib.contextmanager
def _recording_errors(result):
    try:
        yield
    except EngineError as error:
        result.failure, result.reason, result.turns = "error", str(error), []
