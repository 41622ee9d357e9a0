"""`make soak` runs the example at its full size."""

from runtime.processes import run_python

from examples import dask_out_of_core


def test_gives_numpys_results_and_leaves_no_file(tmp_path):
    arguments = "--size", 32, "--workers", 1, "--folder", tmp_path
    done = run_python(dask_out_of_core.__file__, *arguments)
    assert done.returncode == 0, done.stderr
    assert "with NumPy's results" in done.stdout and not list(tmp_path.iterdir())
