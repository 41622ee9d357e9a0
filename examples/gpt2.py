"""Continue a text with GPT-2, written in plain NumPy. One compilation serves every token."""

import argparse
import json
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from tqdm import trange

from ngjit import ngjit

FILES = ["config.json", "model.safetensors", "tokenizer.json"]


@dataclass
class Model:
    weights: dict[str, np.ndarray]
    config: dict

    def linear(self, x, name):
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def layer_norm(self, x, name):
        normal = (x - x.mean()) / np.sqrt(x.var() + self.config["layer_norm_epsilon"])
        return normal * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attention(self, x, name, keys, values, position):
        """Add this token to the cache, then let it look at every token so far."""
        query, key, value = self.linear(x, f"{name}.c_attn").reshape(3, self.config["n_head"], -1)
        keys[:, position] = key
        values[:, position] = value
        scores = np.einsum("hd,htd->ht", query, keys[:, : position + 1])
        shares = softmax(scores / math.sqrt(query.shape[-1]))
        mixed = np.einsum("ht,htd->hd", shares, values[:, : position + 1])
        return self.linear(mixed.ravel(), f"{name}.c_proj")

    @ngjit
    def decode(self, token, position, keys, values):
        """The logits of the token that follows."""
        x = self.weights["wte.weight"][token] + self.weights["wpe.weight"][position]
        for layer in range(self.config["n_layer"]):
            name = f"h.{layer}"
            normal = self.layer_norm(x, f"{name}.ln_1")
            x = x + self.attention(normal, f"{name}.attn", keys[layer], values[layer], position)
            hidden = self.linear(self.layer_norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
            x = x + self.linear(gelu(hidden), f"{name}.mlp.c_proj")
        return self.weights["wte.weight"] @ self.layer_norm(x, "ln_f")

    def empty_cache(self):
        """Keys and values, each by layer, head and position."""
        layers, heads, width = (self.config[key] for key in ("n_layer", "n_head", "n_embd"))
        shape = layers, heads, self.config["n_positions"], width // heads
        return np.zeros(shape, np.float32), np.zeros(shape, np.float32)


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def sample(logits, top_k, rng):
    likeliest = np.sort(np.argpartition(logits, -top_k)[-top_k:])
    return int(rng.choice(likeliest, p=softmax(logits[likeliest].astype(np.float64))))


def generate(decode, cache, prompt, options, label):
    """The prompt with its continuation, and the seconds per token."""
    tokens, rng = list(prompt), np.random.default_rng(options.seed)
    steps = len(prompt) + options.tokens - 1
    start = time.perf_counter()
    for position in trange(steps, desc=label, unit="token", leave=False, disable=None):
        logits = decode(tokens[position], position, *cache)
        if position == len(tokens) - 1:
            tokens.append(sample(logits, min(options.top_k, len(logits)), rng))
    return tokens, (time.perf_counter() - start) / steps


def load(source):
    """The model and its tokenizer, from a folder or by their name on Hugging Face."""
    folder = Path(source)
    if not folder.is_dir():
        folder = Path(snapshot_download(source, allow_patterns=FILES))
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise FileNotFoundError(f"it lacks {', '.join(missing)}")
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "gpt2":
        raise ValueError("it is not a GPT-2 model")
    weights = {
        name.removeprefix("transformer."): array.astype(np.float32)
        for name, array in load_file(folder / "model.safetensors").items()
    }
    return Model(weights, config), Tokenizer.from_file(str(folder / "tokenizer.json")).compile()


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The secret of a fast program is")
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder"
    )
    parser.add_argument("--tokens", type=int, default=60, help="how many to add")
    parser.add_argument("--top-k", type=int, default=20, help="1 always takes the likeliest token")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    if min(options.tokens, options.top_k) < 1:
        parser.error("--tokens and --top-k must be positive")
    try:
        model, tokenizer = load(options.model)
    except (OSError, ValueError) as error:
        parser.error(f"cannot load {options.model}: {error}")
    prompt = tokenizer.encode(options.prompt).ids or [model.config["bos_token_id"]]
    if len(prompt) + options.tokens > model.config["n_positions"]:
        parser.error(f"this model's texts end at {model.config['n_positions']} tokens")

    start = time.perf_counter()
    model.decode(prompt[0], 0, *model.empty_cache())
    first_call = time.perf_counter() - start
    tokens, seconds = generate(model.decode, model.empty_cache(), prompt, options, "ngjit")
    print(tokenizer.decode(tokens), end="\n\n")
    plain = model.decode.py_func
    expected, numpy_seconds = generate(plain, model.empty_cache(), prompt, options, "NumPy")
    np.testing.assert_array_equal(tokens, expected)
    print(f"First call  {first_call:.2f} s; compilations: {model.decode.cache_info().misses}")
    print(f"NumPy       {1000 * numpy_seconds:.1f} ms per token")
    print(f"ngjit       {1000 * seconds:.1f} ms per token")
    print(f"Speed-up    {numpy_seconds / seconds:.2f}x, with NumPy's tokens")


if __name__ == "__main__":
    main()
