import numpy as np

from examples import shortest_paths


def test_finds_the_routes_that_python_finds(tmp_path, capsys):
    picture = tmp_path / "routes.png"
    shortest_paths.main(["--size", "24", "--goals", "2", "--picture", str(picture)])
    assert "Speed-up" in capsys.readouterr().out and picture.exists()
    problem = shortest_paths.hills(24), (3, 20), np.array([[23, 0], [3, 20]])
    _, routes = shortest_paths.quickest_routes(*problem)
    assert routes == shortest_paths.quickest_routes.py_func(*problem)[1]
    assert shortest_paths.quickest_routes.cache_info().misses == 1
