"""Check programs in another process, so that an abort or a hang is one more failure."""

import faulthandler
import gc
import multiprocessing
import os
import re
import tempfile
import time
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from fuzz.judge import MismatchError, RefusedError, check
from fuzz.replay import UnspecifiedError

from ngjit.passes import pipeline

HANG_SECONDS = 120  # far above any compilation, even on a busy machine
# "unspecified": NumPy is no oracle for the program. "refused": where ngjit may refuse.
OUTCOMES = ("agreed", "unspecified", "refused", "failed")
FEATURES = ("threads", "tiles", "vectors")


@dataclass(frozen=True)
class Verdict:
    outcome: str
    fault: str = ""  # the same for failures that probably share a cause
    details: str = ""
    features: tuple[str, ...] = ()  # those that the compiled code has
    seconds: float = 0.0  # of CPU time, on all of the worker's threads


class Worker:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="ngjit-fuzz-")
        self._log = Path(self._folder.name, "stderr")
        self._process = None
        return self

    def __exit__(self, *_):
        if self._process:
            self._stop()
        self._folder.cleanup()

    def _start(self):
        multiprocessing.set_forkserver_preload([__name__])  # so that an abort costs no imports
        context = multiprocessing.get_context(os.environ.get("FUZZ_START_METHOD", "forkserver"))
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._log), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._process = None

    def judge(self, program, seconds=HANG_SECONDS):
        if not self._process:
            self._start()
        self._pipe.send(program)
        try:
            if self._pipe.poll(seconds):
                return self._pipe.recv()
            fault = "hang"
        except (EOFError, ConnectionResetError):
            self._process.join()
            fault = f"abort with status {self._process.exitcode}"
        self._stop()
        return Verdict("failed", fault, self._log.read_text(errors="replace"))


def _serve(pipe, log):
    with open(log, "w") as file:
        os.dup2(file.fileno(), 2)
    faulthandler.enable(all_threads=False)
    gc.freeze()  # so that no collection searches the imported modules
    charged = 0.0
    while True:
        program, compilations = pipe.recv(), []
        with mock.patch.object(pipeline, "run_pipeline", _recording(compilations)):
            verdict = _verdict_on(program)
        seconds = time.process_time() - charged
        charged += seconds
        pipe.send(replace(verdict, features=_features_of(compilations), seconds=seconds))


def _recording(compilations, run_pipeline=pipeline.run_pipeline):
    def run(*arguments):
        compilations.append(run_pipeline(*arguments))
        return compilations[-1]

    return run


def _features_of(compilations):
    kernels = [kernel for each in compilations for kernel in each.kernels]
    found = {
        "threads": any(each.needs.is_parallel for each in compilations),
        "tiles": any(kernel.tiles for kernel in kernels),
        "vectors": any(kernel.vector_width > 1 for kernel in kernels),
    }
    return tuple(name for name in FEATURES if found[name])


def _verdict_on(program):
    try:
        check(program)
    except UnspecifiedError as error:
        return Verdict("unspecified", details=str(error))
    except RefusedError as error:
        return Verdict("refused", details=str(error))
    except Exception as error:
        return Verdict("failed", _fault_of(error), "".join(traceback.format_exception(error)))
    return Verdict("agreed")


def _fault_of(error):
    message = str(error).partition(" of " if isinstance(error, MismatchError) else "\n")[0]
    return f"{type(error).__name__}: {re.sub(r'[0-9]+', 'N', message)[:100]}"
