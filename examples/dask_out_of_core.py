"""Find the edges in a stack of images that is larger than the memory of the Dask workers."""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, as_completed
from tqdm import tqdm

from ngjit import ngjit

SIDE = 1024
FRAMES_PER_BLOCK = 4  # NumPy's temporaries for one block must fit in a worker too
BLOCK_SHAPE = (FRAMES_PER_BLOCK, SIDE, SIDE)
BLOCK_BYTES = FRAMES_PER_BLOCK * SIDE * SIDE * 4
MIB = 1 << 20


@ngjit
def edge_strength(frames):
    """The mean Sobel gradient of each frame, on a logarithmic scale of brightness."""
    level = np.log1p(frames)
    columns = level[:, :-2] + 2 * level[:, 1:-1] + level[:, 2:]
    rows = level[:, :, :-2] + 2 * level[:, :, 1:-1] + level[:, :, 2:]
    across, down = columns[:, :, 2:] - columns[:, :, :-2], rows[:, 2:] - rows[:, :-2]
    return np.sqrt(across * across + down * down).mean(axis=(1, 2))


def write_stack(path, blocks):
    noise = np.random.default_rng(0).random(BLOCK_SHAPE, np.float32)
    with path.open("wb") as file:
        for block in tqdm(range(blocks), desc="writing", leave=False, disable=None):
            (noise * (1 + block)).tofile(file)


def read_block(path, block):
    items = np.fromfile(path, np.float32, np.prod(BLOCK_SHAPE), offset=block * BLOCK_BYTES)
    return items.reshape(BLOCK_SHAPE)


def open_stack(path, blocks):
    lazy = [dask.delayed(read_block)(path, block) for block in range(blocks)]
    return da.concatenate([da.from_delayed(each, BLOCK_SHAPE, np.float32) for each in lazy])


def measure(client, function, stack, label):
    """The function's result for every frame, and the seconds that it took."""
    start = time.perf_counter()
    lazy = stack.map_blocks(function, drop_axis=(1, 2), meta=np.empty(0, np.float32))
    futures = client.compute(list(lazy.to_delayed()))
    for _ in tqdm(as_completed(futures), label, len(futures), leave=False, disable=None):
        pass
    return np.concatenate(client.gather(futures)), time.perf_counter() - start


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048, help="MiB of images, written to disk")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", type=int, default=768, help="MiB for each worker")
    parser.add_argument("--folder", type=Path, help="where the temporary file goes")
    options = parser.parse_args(argv)
    if min(options.size, options.workers, options.memory) < 1:
        parser.error("--size, --workers and --memory must be positive")
    if options.folder and not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    blocks = -(-options.size * MIB // BLOCK_BYTES)

    with (
        tempfile.TemporaryDirectory(dir=options.folder) as folder,
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit=options.memory * MIB,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        path = Path(folder, "frames.f32")
        write_stack(path, blocks)
        stack = open_stack(path, blocks)
        memory = f"{options.workers} x {options.memory} MiB of memory"
        print(f"{stack.nbytes // MIB} MiB of images, {memory}")

        first_block = stack[:FRAMES_PER_BLOCK]
        print(f"First call  {measure(client, edge_strength, first_block, 'compiling')[1]:.2f} s")
        expected, numpy_seconds = measure(client, edge_strength.py_func, stack, "NumPy")
        print(f"NumPy       {numpy_seconds:.2f} s")
        strengths, seconds = measure(client, edge_strength, stack, "ngjit")
        np.testing.assert_allclose(strengths, expected, rtol=1e-4)
        print(f"ngjit       {seconds:.2f} s")
        print(f"Speed-up    {numpy_seconds / seconds:.1f}x, reading included, with NumPy's results")


if __name__ == "__main__":
    main()
