import pytest

from ngjit import get_num_threads, set_num_threads


@pytest.fixture
def threads():
    """`set_num_threads`, undone after the test."""
    before = get_num_threads()
    yield set_num_threads
    set_num_threads(before)


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """A disk cache that does not exist yet. The runtime is loaded, so it holds only programs."""
    from ngjit.runtime.library import load_runtime

    load_runtime(True)
    monkeypatch.setenv("NGJIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
