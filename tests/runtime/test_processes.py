"""The disk cache as several processes share it."""

import os
import signal

import numpy as np
import pytest
from runtime.processes import Child, run_script

from ngjit import ngjit
from ngjit.runtime import disk_cache

X = np.arange(12.0)


def shifted(x):
    return x * 3 + 1


def disk_hits(sizes=(12,), **options):
    """Of a function that starts with nothing in memory, and gives right results."""
    f = ngjit(shifted, **options)
    for size in sizes:
        np.testing.assert_array_equal(f(X[:size]), shifted(X[:size]))
    return f.cache_info().disk_hits


def test_options_and_the_cpu_are_part_of_the_key(cache_folder, monkeypatch):
    monkeypatch.delenv("NGJIT_CPU", raising=False)
    assert [disk_hits(), disk_hits(), disk_hits(fastmath=True)] == [0, 1, 0]
    monkeypatch.setenv("NGJIT_CPU", "sse" if os.uname().machine == "x86_64" else "neon")
    assert [disk_hits(), disk_hits()] == [0, 1]
    monkeypatch.setattr(disk_cache, "_TOOLCHAIN", b"the next release")
    assert disk_hits() == 0


def test_cache_false_neither_writes_nor_reads(cache_folder):
    assert disk_hits(cache=False) == 0 and not cache_folder.exists()
    assert [disk_hits(), disk_hits(cache=False)] == [0, 0]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: data[: len(data) // 2], id="truncated"),
        pytest.param(lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], id="flipped"),
        pytest.param(lambda data: data[:7] + b"\xff" + data[8:], id="of another version"),
    ],
)
def test_a_bad_entry_is_compiled_again_and_replaced(cache_folder, damage):
    disk_hits()
    (path,) = cache_folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [disk_hits(), disk_hits()] == [0, 1]


def test_a_folder_that_cannot_be_made_costs_one_warning(cache_folder):
    cache_folder.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="NGJIT_CACHE_DIR") as warned:
        assert disk_hits((3, 4)) == 0
    assert len(warned) == 1 and cache_folder.read_text() == "a file is in the way"


def test_a_second_process_reuses_code_but_never_that_of_an_edited_helper(tmp_path):
    script = """
        import numpy as np
        from helper import adjust
        from ngjit import ngjit

        def loop(x, names):
            low = high = total = 0.0
            for item in x:
                if item > 1:
                    low, high, total = high, item, total + low
            return total + high + len(names)

        for f in ngjit(loop), ngjit(lambda x, names: adjust(x).sum()):
            print(f(np.arange(4.0), {"a": 1, "b": 2}), f.cache_info().disk_hits)
    """

    def output(operator, hash_seed):
        helper = tmp_path / "helper.py"
        helper.write_text(f"def adjust(x):\n    return x {operator} 2\n")
        os.utime(helper, (0, 0))  # the same size and time, whatever it says
        settings = {"NGJIT_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return run_script(tmp_path, script, PYTHONHASHSEED=hash_seed, **settings).split()

    assert output("+", "1") == ["5.0", "0", "14.0", "0"]
    assert output("*", "2") == ["5.0", "1", "12.0", "0"]


def test_sixteen_processes_fill_one_cache_and_some_die_writing(cache_folder):
    sizes, (gate, opener) = [9, 10, 11], os.pipe()

    def die_half_way(partial, name, src_dir_fd, dst_dir_fd):
        os.truncate(cache_folder / partial, 500)
        os.kill(os.getpid(), signal.SIGKILL)

    def fill(number):
        os.close(opener)
        os.read(gate, 1)
        if number % 4:
            return disk_hits(np.roll(sizes, number), dynamic=False)
        os.replace = die_half_way
        disk_cache.load = lambda key: None  # so that it does write
        return disk_hits(np.roll(sizes, number), dynamic=False)

    children = [Child(fill, number) for number in range(16)]
    os.close(opener)
    os.close(gate)
    for number, child in enumerate(children):
        child.result(0 if number % 4 else -signal.SIGKILL)
    assert disk_hits(sizes, dynamic=False) == 3
    assert len(list(cache_folder.glob("*.ngjit"))) == 3 and len(disk_cache.entries()) == 3 + 4
    disk_cache.clear()
    assert not list(cache_folder.iterdir())


def test_only_a_process_that_compiles_loads_the_passes(tmp_path):
    script = """
        import sys
        import numpy as np
        from ngjit import ngjit

        ngjit(lambda x: x + 1)(np.ones(3))
        print("ngjit.passes" in sys.modules)
    """
    settings = {"NGJIT_CACHE_DIR": str(tmp_path / "cache")}
    assert [run_script(tmp_path, script, **settings).strip() for _ in range(2)] == ["True", "False"]


def test_nothing_is_stored_if_ngjit_was_upgraded_before_the_passes_loaded(
    cache_folder, monkeypatch
):
    monkeypatch.setattr(disk_cache, "_toolchain_digest", lambda: b"the next release")
    unremembered = disk_cache.source_is_as_imported.__wrapped__
    monkeypatch.setattr(disk_cache, "source_is_as_imported", unremembered)
    assert disk_hits() == 0 and not cache_folder.exists()
