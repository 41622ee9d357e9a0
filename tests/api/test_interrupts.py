"""An exception from a signal handler arrives as itself, wherever the compiler is."""

import signal

import numpy as np
import pytest

from ngjit import ngjit
from ngjit.frontend.recording.registry import FUNCTIONS
from ngjit.passes import canonicalize

X = np.arange(1.0, 5.0)


class LateError(Exception):
    pass


@pytest.fixture
def signal_in(monkeypatch):
    """Send a signal, whose handler raises, at the next call of one of the compiler's functions."""

    def handler(number, frame):
        raise LateError("too late")

    def arrange(owner, name):
        patch = monkeypatch.setitem if isinstance(owner, dict) else monkeypatch.setattr
        original = owner[name] if isinstance(owner, dict) else getattr(owner, name)

        def signalling(*args, **kwargs):
            monkeypatch.undo()
            signal.raise_signal(signal.SIGUSR1)
            return original(*args, **kwargs)

        patch(owner, name, signalling)

    before = signal.signal(signal.SIGUSR1, handler)
    yield arrange
    assert signal.signal(signal.SIGUSR1, before) is handler


def under_a_branch(x):
    return np.cumsum(x).sum() if x[0] > 0 else np.float64(0)


def under_a_handler(x):
    try:
        return np.cumsum(x).sum()
    except Exception:
        return -1.0


def under_any_handler(x):
    try:
        return np.cumsum(x).sum()
    except BaseException:
        return -1.0


@pytest.mark.parametrize("function", [under_a_branch, under_a_handler, under_any_handler])
def test_in_a_rule(function, signal_in):
    compiled = ngjit(function, fallback=True)
    signal_in(FUNCTIONS, np.cumsum)
    with pytest.raises(LateError, match="too late"):
        compiled(X)
    assert compiled(X) == pytest.approx(function(X))


def test_in_a_trial(signal_in):
    compiled = ngjit(lambda x: np.polyfit(x, x, 1))
    signal_in(np.linalg._linalg, "_commonType")
    with pytest.raises(LateError):
        compiled(X)


def test_in_a_pass(signal_in, tmp_path):
    compiled = ngjit(lambda x: x + 1, cache=False)
    export = compiled.lower(X).export_object
    for action in (compiled, compiled.lower, lambda x: export(tmp_path / "f.o")):
        signal_in(canonicalize, "fold_constants")
        with pytest.raises(LateError):
            action(X)
    assert compiled(X).tolist() == [2, 3, 4, 5]
