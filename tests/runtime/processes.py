"""Forks, fresh interpreters, signals and measures of memory."""

import contextlib
import faulthandler
import gc
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import textwrap
import traceback
import warnings
from pathlib import Path

import pytest

TIMEOUT_SECONDS = 300  # only a hang takes this long

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


class Child:
    """A forked process that calls a function."""

    def __init__(self, function, *arguments):
        self._outcome = tempfile.TemporaryFile()  # noqa: SIM115
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.pid = os.fork()
        if self.pid == 0:
            try:
                faulthandler.enable(sys.__stderr__)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(TIMEOUT_SECONDS)
                outcome = function(*arguments), ""
            except BaseException:
                outcome = None, traceback.format_exc()
            try:
                os.write(self._outcome.fileno(), pickle.dumps(outcome))
            finally:
                os._exit(0)

    def result(self, exit_code=0):
        """What the function returned. The child must end with this code, or minus this signal."""
        with self._outcome as file:
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            assert code == exit_code, f"the child ended with {code}"
            file.seek(0)
            result, failure = (None, "") if exit_code else pickle.load(file)
        assert not failure, failure
        return result


def in_child(function, *arguments):
    return Child(function, *arguments).result()


def run_python(*arguments, **variables):
    """A fresh interpreter that has ended, with its output."""
    tests = Path(__file__).parent.parent
    return subprocess.run(
        [sys.executable, "-X", "faulthandler", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": f"{tests}{os.pathsep}{tests.parent}"} | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def run_script(folder, source, **variables):
    """What a script prints. It must exit cleanly and say nothing on standard error."""
    path = folder / "script.py"
    path.write_text(textwrap.dedent(source))
    done = run_python(path, **variables)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


@contextlib.contextmanager
def interrupted_after(seconds):
    """The block must end in the KeyboardInterrupt that it is sent."""
    previous = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        signal.signal(signal.SIGINT, usual)


def mapped_bytes():
    return _memory(0)


def resident_bytes():
    gc.collect()
    return _memory(1)


def _memory(column):
    return int(Path("/proc/self/statm").read_text().split()[column]) * mmap.PAGESIZE


def thread_count():
    return len(os.listdir("/proc/self/task"))
