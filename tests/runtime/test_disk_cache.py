"""The store itself. `test_processes` and `test_dispatcher` use it through the decorator."""

import errno
import os
import stat

import pytest

from ngjit.contract.abi import Executable, Needs
from ngjit.runtime import disk_cache

EXECUTABLE = Executable((b"machine code" * 60, b"and more" * 30), Needs(1 << 40, 2, 3, True, False))
KEY = disk_cache.key_of("program")


def test_an_entry_comes_back_and_is_private(cache_folder):
    assert disk_cache.load(KEY) is None
    disk_cache.store(KEY, EXECUTABLE)
    assert disk_cache.load(KEY) == EXECUTABLE
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache_folder, *cache_folder.iterdir())]
    assert modes == [0o700, 0o600]


def test_keys_keep_their_parts_apart():
    assert disk_cache.key_of("ab", "c") != disk_cache.key_of("a", "bc")


def test_any_damage_is_noticed(cache_folder):
    disk_cache.store(KEY, EXECUTABLE)
    (path,) = cache_folder.iterdir()
    good = path.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(0, len(good), 7)]
    for bad in [b"", good[:20], good[:-1], good + b"\0", *flipped]:
        path.write_bytes(bad)
        assert disk_cache.load(KEY) is None
    disk_cache.store(KEY, EXECUTABLE)
    assert path.read_bytes() == good
    other = disk_cache.key_of("another program")
    path.rename(path.with_stem(other))
    assert disk_cache.load(other) is None


def test_what_others_can_write_is_not_loaded(cache_folder):
    disk_cache.store(KEY, EXECUTABLE)
    (path,) = cache_folder.iterdir()
    path.chmod(0o666)
    assert disk_cache.load(KEY) is None
    path.chmod(0o600)
    cache_folder.chmod(0o770)
    assert disk_cache.load(KEY) is None
    with pytest.warns(RuntimeWarning, match="other users can write"):
        disk_cache.store(KEY, EXECUTABLE)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_refuses_costs_one_warning(cache_folder, monkeypatch, code):
    def refuse(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.warns(RuntimeWarning, match=os.strerror(code)) as warned:
        assert disk_cache.store(KEY, EXECUTABLE) == disk_cache.store(KEY, EXECUTABLE) == EXECUTABLE
    assert len(warned) == 1 and not list(cache_folder.iterdir())


def test_the_least_recently_used_go_and_only_our_files(cache_folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 5.5 * len(disk_cache._encode(KEY, EXECUTABLE)))
    monkeypatch.setattr(disk_cache, "BYTES_PER_TRIM", 1)
    cache_folder.mkdir(mode=0o700)
    strangers = [cache_folder / name for name in ("notes.txt", "mine.ngjit", KEY)]
    for path in strangers:
        path.write_bytes(bytes(10_000))
        os.utime(path, (0, 0))
    keys = [disk_cache.key_of(str(n)) for n in range(6)]
    for age, key in enumerate(keys[:5]):
        disk_cache.store(key, EXECUTABLE)
        os.utime(cache_folder / f"{key}.ngjit", (age, age))
    disk_cache.load(keys[0])
    disk_cache.store(keys[5], EXECUTABLE)
    assert [n for n, key in enumerate(keys) if disk_cache.load(key)] == [0, 3, 4, 5]
    assert all(path.exists() for path in strangers)
