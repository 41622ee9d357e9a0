"""Check programs in another process, so that an abort or a hang is one more failure."""

import faulthandler
import gc
import multiprocessing
import os
import re
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from fuzz.judge import MismatchError, check
from fuzz.replay import UnspecifiedError

HANG_SECONDS = 300  # far above any compilation, even on a busy machine


@dataclass(frozen=True)
class Verdict:
    fault: str = ""  # the same for failures that probably share a cause
    details: str = ""
    is_unspecified: bool = False  # an inexact result led to operands for which NumPy is no oracle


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
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])  # so that an abort costs no imports
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._log), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._process = None

    def judge(self, program):
        if not self._process:
            self._start()
        self._pipe.send(program)
        try:
            if self._pipe.poll(HANG_SECONDS):
                return self._pipe.recv()
            fault = "hang"
        except (EOFError, ConnectionResetError):
            self._process.join()
            fault = f"abort with status {self._process.exitcode}"
        self._stop()
        return Verdict(fault, self._log.read_text(errors="replace"))


def _serve(pipe, log):
    with open(log, "w") as file:
        os.dup2(file.fileno(), 2)
    faulthandler.enable(all_threads=False)
    gc.freeze()  # so that no collection searches the imported modules
    while True:
        program = pipe.recv()
        try:
            check(program)
            pipe.send(Verdict())
        except UnspecifiedError as error:
            pipe.send(Verdict(details=str(error), is_unspecified=True))
        except Exception as error:
            pipe.send(Verdict(_fault_of(error), "".join(traceback.format_exception(error))))


def _fault_of(error):
    message = str(error).partition(" of " if isinstance(error, MismatchError) else "\n")[0]
    return f"{type(error).__name__}: {re.sub(r'[0-9]+', 'N', message)[:100]}"
