import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from examples import gpt2

WORDS, WIDTH, POSITIONS = 50, 24, 16
CONFIG = {
    "model_type": "gpt2",
    "n_layer": 2,
    "n_head": 3,
    "n_embd": WIDTH,
    "n_positions": POSITIONS,
    "layer_norm_epsilon": 1e-5,
    "bos_token_id": 0,
}
LAYER = {
    "ln_1": (WIDTH,),
    "attn.c_attn": (WIDTH, 3 * WIDTH),
    "attn.c_proj": (WIDTH, WIDTH),
    "ln_2": (WIDTH,),
    "mlp.c_fc": (WIDTH, 4 * WIDTH),
    "mlp.c_proj": (4 * WIDTH, WIDTH),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small model with random weights, in Hugging Face's format."""
    folder, rng = tmp_path_factory.mktemp("gpt2"), np.random.default_rng(0)
    shapes = {f"h.{i}.{name}": LAYER[name] for i in range(CONFIG["n_layer"]) for name in LAYER}
    shapes |= {"ln_f": (WIDTH,), "wte": (WORDS, WIDTH), "wpe": (POSITIONS, WIDTH)}
    weights = {}
    for name, shape in shapes.items():
        weights[f"transformer.{name}.weight"] = 0.4 * rng.standard_normal(shape, np.float32)
        weights[f"transformer.{name}.bias"] = 0.1 * rng.standard_normal(shape[-1], np.float32)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(WORDS)}, unk_token="w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_one_compilation_gives_numpys_tokens_logits_and_cache(folder, capsys):
    gpt2.main(["w3 w7", "--model", str(folder), "--tokens", "12"])
    text = capsys.readouterr().out
    assert text.startswith("w3 w7 w")
    assert len(text.splitlines()[0].split()) == 14

    model, _ = gpt2.load(folder)
    ours, theirs = model.empty_cache(), model.empty_cache()
    for position in range(POSITIONS):
        logits = model.decode(3 * position, position, *ours)
        expected = model.decode.py_func(3 * position, position, *theirs)
        assert logits.dtype == expected.dtype == np.float32
        np.testing.assert_allclose(logits, expected, atol=1e-5)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    with pytest.raises(IndexError):
        model.decode(0, POSITIONS, *ours)
    assert model.decode.cache_info().misses == 1


def test_a_text_too_long_and_an_empty_folder_are_explained(folder, tmp_path, capsys):
    for arguments, message in [
        (["--model", str(folder), "--tokens", "99"], "end at 16 tokens"),
        (["--model", str(tmp_path)], "lacks config.json"),
    ]:
        with pytest.raises(SystemExit):
            gpt2.main(arguments)
        assert message in capsys.readouterr().err
