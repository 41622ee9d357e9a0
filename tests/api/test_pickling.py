"""Compiled functions in other processes: pickle, multiprocessing, joblib and Dask."""

import copy
import pickle

import cloudpickle
import numpy as np
import pytest
from runtime import shipped
from runtime.processes import run_script

from ngjit import ngjit

X = np.arange(6.0)


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_an_importable_function_travels_by_name(dumps):
    for f in (shipped.smoothed, shipped.Scaler.apply):
        assert pickle.loads(dumps(f)) is f is copy.deepcopy(f) and len(dumps(f)) < 500
    np.testing.assert_array_equal(pickle.loads(dumps(shipped.Scaler(3).apply))(X), 3 * X)
    wrapped = pickle.loads(dumps(ngjit(shipped.cache_counts, fuse=False)))
    assert wrapped.py_func is shipped.cache_counts and not wrapped._specialisations.options.fuse


def test_a_closure_travels_by_value_with_its_options():
    @ngjit(parallel=False)
    def power(x, n=2):
        """Recursive."""
        return x * power(x, n - 1) if n else offset

    offset = np.ones(6)
    with pytest.raises((pickle.PicklingError, AttributeError), match="local"):
        pickle.dumps(power)
    received = pickle.loads(cloudpickle.dumps(power))
    offset += 1
    np.testing.assert_array_equal([received(X), power(X)], [X * X, 2 * X * X])
    assert received._specialisations.options == power._specialisations.options
    assert (received.__name__, received.__doc__) == ("power", "Recursive.")


def test_multiprocessing_and_joblib_with_a_scripts_functions(tmp_path):
    script = """
        import multiprocessing
        import joblib
        import numpy as np
        from ngjit import ngjit

        @ngjit
        def positive_total(x):
            total = 0.0
            for item in x:
                if item > 0:
                    total += item
            return total + (x * 0).sum()

        if __name__ == "__main__":
            blocks = [np.full(200_000, n - 1.0) for n in range(3)]
            print(*map(positive_total, blocks))
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.map(positive_total, blocks))
            for backend in ("loky", "threading"):
                tasks = map(joblib.delayed(positive_total), blocks)
                print(*joblib.Parallel(2, backend, max_nbytes=1000)(tasks))
    """
    output = run_script(tmp_path, script, PYTHONWARNINGS="ignore::DeprecationWarning")
    assert output == "0.0 0.0 200000.0\n" * 5


def test_a_notebooks_cells_travel_with_its_function(tmp_path):
    cells = {
        "<cell 1>": "def clipped(item):\n    return item if item > 2 else 0.0\n",
        "<cell 2>": "class Sum:\n    def of(self, x):\n        return sum(clipped(i) for i in x)\n",
        "<cell 3>": "@ngjit\ndef f(x):\n    return Sum().of(x) if x[0] == 0 else -1.0\n",
    }
    script = f"""
        import linecache, pickle
        import cloudpickle
        import numpy as np
        from ngjit import ngjit

        for name, text in {cells!r}.items():
            linecache.cache[name] = (len(text), None, text.splitlines(True), name)
            exec(compile(text, name, "exec"))
        sent = cloudpickle.dumps(f)
        linecache.clearcache()
        del f, Sum, clipped
        received = pickle.loads(sent)
        print(received(np.arange(5.0)), received.py_func.__qualname__)
    """
    assert run_script(tmp_path, script) == "7.0 f\n"


def test_map_blocks_on_a_dask_cluster_whose_workers_share_the_disk_cache(tmp_path):
    script = """
        import logging, sys
        import dask.array as da
        import numpy as np
        from distributed import Client, LocalCluster
        from ngjit import get_num_threads, ngjit, set_num_threads
        from runtime.shipped import cache_counts, smoothed

        @ngjit
        def centred(block):
            return block - block.mean(axis=0)

        if __name__ == "__main__":
            x = np.random.default_rng(0).integers(0, 99, (16, 40)).astype(float)
            blocks = da.from_array(x, chunks=(16, 10)).map_blocks(np.copy)
            with LocalCluster(
                n_workers=2,
                threads_per_worker=2,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                local_directory=sys.path[0],
                silence_logs=logging.CRITICAL,
            ) as cluster, Client(cluster) as client:
                client.run(set_num_threads, 1)
                print(*client.run(get_num_threads).values())
                for worker in client.nthreads():
                    lazy = blocks.map_blocks(smoothed, meta=x[:0, :0], name=f"on-{worker}")
                    result = client.compute(lazy, workers=[worker]).result()
                    counts = client.run(cache_counts)[worker]
                    print((result == smoothed.py_func(x)).all(), *counts.values())
                print((blocks.map_blocks(centred).compute() == centred.py_func(x)).all())
    """
    lines = run_script(tmp_path, script, NGJIT_CACHE_DIR=str(tmp_path / "cache")).splitlines()
    assert lines == ["1 1", "True 3 1 0 1", "True 3 1 1 1", "True"]
