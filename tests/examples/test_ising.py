import numpy as np
from PIL import Image

from examples import ising


def test_checks_its_chain_and_compiles_once_for_every_generator(tmp_path, capsys):
    picture = tmp_path / "spins.png"
    ising.main(["--size", "12", "--sweeps", "5", "--picture", str(picture)])
    assert "very chain" in capsys.readouterr().out
    assert ising.sweep.cache_info().misses == 1
    with Image.open(picture) as image:
        assert len(np.unique(np.reshape(image, (-1, 3)), axis=0)) == len(ising.COLOURS)
