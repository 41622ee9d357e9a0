"""ngjit leaves the process as it found it, and takes no more of the machine than it is given."""

import ctypes
import ctypes.util
import faulthandler
import os
import platform
import signal
import struct
import threading
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
from runtime.processes import in_child, needs_proc, run_script, thread_count

from ngjit import get_num_threads, ngjit
from ngjit.quiet import warnings_ignored

LARGE = np.arange(1_000_003.0)
# Where glibc's `fenv_t` has the control register, and its bits that flush and that round upwards.
FLOAT_CONTROLS = {"x86_64": (28, 0x8040, 0x4000), "aarch64": (0, 1 << 24, 1 << 22)}


@ngjit
def third(x):
    return x / 3


def workers():
    return [int(each) for each in os.listdir("/proc/self/task") if int(each) != os.getpid()]


def wait_until(condition):
    """In a child, whose alarm ends a wait that is in vain."""
    while not condition():
        time.sleep(0.002)


def start_workers(count):
    """In a child. The new threads' numbers: an emulator has threads of its own."""
    others = workers()
    third(LARGE)
    wait_until(lambda: len(workers()) == len(others) + count)
    return [each for each in workers() if each not in others]


@needs_proc
@pytest.mark.parametrize("mode", [1, 2], ids=["flush to zero", "round upwards"])
def test_workers_compute_in_the_callers_float_mode(threads, mode):
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    controls = FLOAT_CONTROLS[platform.machine()]
    x = LARGE * 1e-313

    def toggle():
        state = ctypes.create_string_buffer(64)
        libm.fegetenv(state)
        (register,) = struct.unpack_from("I", state, controls[0])
        struct.pack_into("I", state, controls[0], register ^ controls[mode])
        libm.fesetenv(state)

    def distinct_results():
        found = []
        for _ in range(3):
            found.append({(x / 3).tobytes(), *(third(x).tobytes() for _ in range(8))})
            toggle()
        return [len(each) for each in found], found[0] != found[1]

    threads(4)
    assert in_child(distinct_results) == ([1, 1, 1], True)


@needs_proc
def test_a_signal_that_the_users_threads_block_stays_pending(tmp_path):
    """In a new process, since another library's thread could take the signal."""
    script = """
        import os, signal
        import numpy as np
        from ngjit import ngjit

        third, x = ngjit(lambda x: x / 3), np.ones(1 << 20)
        third(x)
        print(len(os.listdir("/proc/self/task")) >= 4)
        print(signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]))
        os.kill(os.getpid(), signal.SIGTERM)  # a worker that took it would end the process
        third(x)
        print(signal.sigwait([signal.SIGTERM]).name)
    """
    printed = run_script(tmp_path, script, NGJIT_NUM_THREADS="4", OPENBLAS_NUM_THREADS="1")
    assert printed.split() == ["True", "set()", "SIGTERM"]


@needs_proc
def test_workers_have_the_main_threads_affinity_and_not_the_first_callers(threads):
    everywhere = os.sched_getaffinity(0)

    def pinned_call(started):
        os.sched_setaffinity(0, [min(everywhere)])
        started += start_workers(2)

    def affinities():
        started, found = [], []
        caller = threading.Thread(target=pinned_call, args=(started,))
        caller.start()
        caller.join()
        for cpus in (everywhere, {max(everywhere)}, everywhere):
            os.sched_setaffinity(0, cpus)
            for _ in range(1000):  # a worker looks when it wakes
                third(LARGE)
                time.sleep(0.005)
                if all(os.sched_getaffinity(each) == cpus for each in started):
                    break
            found.append([os.sched_getaffinity(each) for each in started])
        return found

    threads(3)
    assert in_child(affinities) == [
        [each] * 2 for each in (everywhere, {max(everywhere)}, everywhere)
    ]


@needs_proc
def test_a_fork_finds_no_workers_and_the_next_call_starts_them_again(threads):
    def fork_between_calls():
        alone = thread_count()
        for pause in (0, 0.02, 0):  # the workers are spinning, or asleep
            start_workers(6)
            time.sleep(pause)
            in_child(int)
            wait_until(lambda: thread_count() == alone)
        for _ in range(20):  # some are still being started
            assert (third(LARGE) == LARGE / 3).all()
            in_child(int)
        wait_until(lambda: thread_count() == alone)

    threads(7)
    third(LARGE)
    in_child(fork_between_calls)


def test_a_fork_after_a_parallel_call_gives_no_warning(tmp_path):
    script = """
        import os
        import numpy as np
        from ngjit import ngjit

        print(ngjit(lambda x: x + 1)(np.ones(1_000_000)).sum(), flush=True)
        if os.fork():
            os.wait()
    """
    variables = {"NGJIT_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "always"}
    assert run_script(tmp_path, script, **variables) == "2000000.0\n"


def test_compiling_leaves_a_c_handler_of_sigint_in_place(tmp_path):
    def compile_and_interrupt():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with (tmp_path / "stack").open("w") as file:
            faulthandler.register(signal.SIGINT, file, all_threads=False, chain=True)
            ngjit(lambda x: x + 1)(np.ones(3))
            with pytest.raises(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)

    in_child(compile_and_interrupt)
    assert "compile_and_interrupt" in (tmp_path / "stack").read_text()


def test_compiling_does_not_make_python_show_a_warning_again(tmp_path):
    script = """
        import warnings
        import numpy as np
        from ngjit import ngjit

        def mixed(x):
            low = 0
            for item in np.sort(x) * np.arange(3).sum():
                if item < low:
                    low = item
            return low

        warnings.showwarning = lambda message, *place: print(message)
        for dtype in "fdi":
            warnings.warn("once")
            ngjit(mixed, cache=False)(np.ones(3, dtype))
    """
    assert run_script(tmp_path, script) == "once\n"


def test_the_compiler_hides_only_its_own_threads_warnings():
    other = threading.Thread(target=warnings.warn, args=("theirs",))
    with warnings.catch_warnings(record=True, action="always") as shown:
        with warnings_ignored():
            warnings.warn("ours", stacklevel=1)
            other.start()
            other.join()
        warnings.warn("later", stacklevel=1)
    assert [str(each.message) for each in shown] == ["theirs", "later"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PYTHON_CPU_COUNT": "1"}, 1),
        ({"PYTHON_CPU_COUNT": "4", "OMP_NUM_THREADS": "3,2"}, 3),
        ({"OMP_NUM_THREADS": "1", "NGJIT_NUM_THREADS": "5"}, 5),
        ({"PYTHON_CPU_COUNT": "3", "OMP_NUM_THREADS": "many"}, 3),
    ],
)
def test_the_default_count_follows_the_variables_of_others(tmp_path, threads, variables, expected):
    script = """
        import os, pathlib
        from ngjit import get_num_threads
        from ngjit.runtime import threads

        threads._ROOT = pathlib.Path(__file__).parent  # this machine may have a quota
        os.environ["OMP_NUM_THREADS"] = "2"  # as Dask does in a process that starts workers
        print(get_num_threads())
    """
    assert run_script(tmp_path, script, **variables) == f"{expected}\n"


def test_joblibs_workers_share_the_cpus(threads):
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(get_num_threads)()]) == [1]


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/pod/app", {"pod/cpu.max": "20000 10000", "pod/app/cpu.max": "500000 100000"}, 2),
        ("0::/pod/app", {"pod/app/cpu.max": "5000 100000", "other/cpu.max": "2 1"}, 1),
        (
            "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ("", {}, 8),
    ],
)
def test_the_default_count_fits_the_containers_quota(
    tmp_path, monkeypatch, threads, groups, files, expected
):
    texts = {Path("sys/fs/cgroup", name): f"{text}\n" for name, text in files.items()}
    for name, text in {**texts, "proc/self/cgroup": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PYTHON_CPU_COUNT", "8")
    assert get_num_threads() == expected
