import pytest

from ngjit import set_num_threads
from ngjit.runtime import threads as thread_settings
from ngjit.runtime.library import load_runtime


@pytest.fixture
def threads():
    """`set_num_threads`, not yet called, and undone after the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NGJIT_NUM_THREADS", raising=False)
        patch.setattr(thread_settings, "_chosen", None)
        yield set_num_threads
    thread_settings.refresh_count()


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """A disk cache that does not exist yet. The runtime is loaded, so it holds only programs."""
    load_runtime(True)
    monkeypatch.setenv("NGJIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
