"""Tests never touch the user's disk cache, nor depend on the user's settings."""

import functools
import os
import shutil
import tempfile

import pytest

from ngjit import set_num_threads
from ngjit.frontend.recording.history import Lessons
from ngjit.runtime import threads as thread_settings
from ngjit.runtime.library import load_runtime


def pytest_configure(config):
    folder = tempfile.mkdtemp(prefix="ngjit-tests-")
    environment = pytest.MonkeyPatch()
    environment.setenv("NGJIT_CACHE_DIR", folder)
    if "NGJIT_DISABLE" in os.environ:  # every comparison with NumPy would pass
        environment.delenv("NGJIT_DISABLE")
    config.add_cleanup(environment.undo)
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture
def threads(tmp_path):
    """`set_num_threads`, not yet called, and undone after the test. Nothing limits the default."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("NGJIT_NUM_THREADS", "OMP_NUM_THREADS", "PYTHON_CPU_COUNT"):
            patch.delenv(name, raising=False)
        patch.setattr(thread_settings, "_openmp_limit", None)
        patch.setattr(thread_settings, "_ROOT", tmp_path)
        patch.setattr(thread_settings, "_chosen", None)
        yield set_num_threads
    thread_settings.refresh_count()


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """A disk cache that does not exist yet. The runtime is loaded, so it holds only programs."""
    load_runtime(True)
    monkeypatch.setenv("NGJIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def python_lists(monkeypatch):
    """Trace as after run-time containers have failed, so that a loop unrolls for a list."""
    lessons = functools.partial(Lessons, avoids_containers=True)
    monkeypatch.setattr("ngjit.frontend.tracer.Lessons", lessons)
