import numpy as np
import pytest
from PIL import Image

from examples import kmeans


def test_reduces_a_photo_to_the_colours_asked_for(tmp_path, capsys):
    photo, picture = tmp_path / "photo.png", tmp_path / "both.png"
    pixels = kmeans.painted_picture(30, 41).astype(np.uint8)
    Image.fromarray(pixels).save(photo)
    kmeans.main([str(photo), "--colours", "5", "--iterations", "4", "--picture", str(picture)])
    assert "Speed-up" in capsys.readouterr().out
    before, after = np.hsplit(kmeans.load_picture(picture), 2)
    np.testing.assert_array_equal(before, pixels)
    assert len(np.unique(after.reshape(-1, 3), axis=0)) == 5
    assert kmeans.lloyd_step.cache_info().misses == 1
    assert not kmeans.lloyd_step.explain(before.reshape(-1, 3), np.ones((5, 3))).host_calls


def test_a_missing_photo_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit):
        kmeans.main([str(tmp_path / "absent.jpg")])
    assert "absent.jpg" in capsys.readouterr().err
