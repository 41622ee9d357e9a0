import numpy as np
from PIL import Image

from examples import reaction_diffusion


def test_checks_itself_and_compiles_once_for_any_number_of_steps(tmp_path, capsys):
    picture = tmp_path / "new folder" / "pattern.png"
    reaction_diffusion.main(["--size", "37", "--steps", "230", "--picture", str(picture)])
    assert "Speed-up" in capsys.readouterr().out
    assert reaction_diffusion.advance.cache_info().misses == 1
    with Image.open(picture) as image:
        assert image.size == (37, 37)
        assert len(np.unique(image)) > 20
