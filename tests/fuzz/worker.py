"""Check programs in another process, so that an abort or a hang is one more failure."""

import faulthandler
import functools
import multiprocessing
import os
import re
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from fuzz.judge import MismatchError, check
from fuzz.replay import UnspecifiedError
from ngjit.rules import ufuncs
from ngjit.trace import registry

HANG_SECONDS = 300  # far above any compilation, even on a busy machine
TABLES = {
    "function": registry.FUNCTIONS,
    "method": registry.METHODS,
    "property": registry.PROPERTIES,
}

_reached = set()


@dataclass(frozen=True)
class Verdict:
    fault: str = ""  # the same for failures that probably share a cause
    details: str = ""
    is_unspecified: bool = False  # an inexact result led to operands for which NumPy is no oracle
    rules: frozenset[str] = frozenset()


def rule_name(table, key):
    """A name that is the same in every process."""
    if isinstance(key, str):
        return f"{table} {key}"
    return f"{table} {getattr(key, '__module__', '')}.{getattr(key, '__qualname__', key.__name__)}"


class Worker:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="ngjit-fuzz-")
        self._log = Path(self._folder.name, "stderr")
        self._start()
        return self

    def __exit__(self, *_):
        self._stop()
        self._folder.cleanup()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._log), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def judge(self, program):
        self._pipe.send(program)
        try:
            if self._pipe.poll(HANG_SECONDS):
                return self._pipe.recv()
            fault = "hang"
        except (EOFError, ConnectionResetError):
            self._process.join()
            fault = f"abort with status {self._process.exitcode}"
        self._stop()
        verdict = Verdict(fault, self._log.read_text(errors="replace"))
        self._start()
        return verdict


def _serve(pipe, log):
    with open(log, "w") as file:
        os.dup2(file.fileno(), 2)
    faulthandler.enable(all_threads=False)
    _record_rules()
    while True:
        program = pipe.recv()
        _reached.clear()
        try:
            check(program)
            pipe.send(Verdict(rules=frozenset(_reached)))
        except UnspecifiedError as error:
            pipe.send(Verdict(details=str(error), is_unspecified=True))
        except Exception as error:
            pipe.send(Verdict(_fault_of(error), "".join(traceback.format_exception(error))))


def _fault_of(error):
    message = str(error).partition(" of " if isinstance(error, MismatchError) else "\n")[0]
    return f"{type(error).__name__}: {re.sub(r'[0-9]+', 'N', message)[:100]}"


def _record_rules():
    def recording(name_of, rule):
        @functools.wraps(rule)
        def record(*args, **kwargs):
            _reached.add(name_of(*args))
            return rule(*args, **kwargs)

        return record

    for label, table in TABLES.items():
        for key, rule in table.items():
            table[key] = recording(lambda *_, name=rule_name(label, key): name, rule)
    ufuncs.call_row = recording(lambda ufunc, *_: f"ufunc {ufunc.__name__}", ufuncs.call_row)
