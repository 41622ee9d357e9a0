"""Tests never touch the user's disk cache, nor depend on the user's settings."""

import os
import shutil
import tempfile

import pytest


def pytest_configure(config):
    folder = tempfile.mkdtemp(prefix="ngjit-tests-")
    environment = pytest.MonkeyPatch()
    environment.setenv("NGJIT_CACHE_DIR", folder)
    if "NGJIT_DISABLE" in os.environ:  # every comparison with NumPy would pass
        environment.delenv("NGJIT_DISABLE")
    config.add_cleanup(environment.undo)
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
