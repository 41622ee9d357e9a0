"""What worked with the release still works: its manual, its stage names and its pickles."""

import json
import os
import shutil
import subprocess

import pytest
from manual import ROOT, pages_of, run_blocks, run_source, script_of

RELEASE = "50740f2"
# Named here so that each is a test of its own. extending.md shows nothing that is public API.
PAGES = [
    "README.md",
    "docs/api.md",
    "docs/architecture.md",
    "docs/control-flow.md",
    "docs/explain.md",
    "docs/export.md",
    "docs/from-numba-or-jax.md",
    "docs/loop-passes.md",
    "docs/ops.md",
    "docs/runtime.md",
]

# An editable install supplies any module that the tree lacks, so every one is checked.
IMPORTS_CHECK = """
import pathlib, sys
for name, module in list(sys.modules.items()):
    if name.partition(".")[0] == "ngjit":
        assert pathlib.Path(module.__file__).is_relative_to({tree!r}), module
"""

LOWERED = """
import json
import numpy as np
from ngjit import ngjit

def arrays(x):
    return np.exp(x - x.max(axis=-1, keepdims=True)) @ x.T

def loops(x):
    total = 0.0
    for i in range(len(x)):
        if x[i, 0] > total:
            total += x[i, 1]
    return total

SWITCHES = ["fuse", "tile", "inplace", "parallel"]
lowered = {
    f"{f.__name__} without {off}": ngjit(f, **dict.fromkeys(off, False)).lower(np.ones((64, 64)))
    for f in (arrays, loops)
    for off in ([], *([switch] for switch in SWITCHES), SWITCHES)
}
"""
LIST_STAGES = "print(json.dumps({case: low.stages for case, low in lowered.items()}))"
SHOW_STAGES = """
for case, stages in {stages!r}.items():
    for stage in stages:
        assert "func" in lowered[case].ir(stage), (case, stage)
"""

# These are imported, to go by name, and are part of a script, to go by value.
FUNCTIONS = """
import ngjit as package
import numpy as np
from ngjit import get_num_threads, ngjit, ops, set_num_threads

@ngjit(parallel=False, fastmath=True, opt_level=1, tile_cache_level=1, tile_cache_size=4096)
def centred(x):
    return x - x.mean()

@ngjit(tile=False, cache=False)
def halvings(x):
    total, count = x.sum(), 0
    while total > 1:
        total, count = total / 2, count + 1
    return count

def doubled(x):
    return 2 * x

class Scaler:
    def __init__(self, factor):
        self.factor = factor

    @ngjit(inplace=False)
    def apply(self, x):
        return x * self.factor

@ngjit(fuse=False)
def rectified(x):
    return ops.relu(x - 2)

def task(x):
    set_num_threads(1)
    return ngjit(lambda x: ops.relu(-x) + package.ops.relu(x))(x - 2), get_num_threads()

functions = {
    "centred": centred,
    "halvings": halvings,
    "doubled": ngjit(doubled, fallback=True),
    "apply": Scaler(3).apply,
    "rectified": rectified,
    "task": task,
}
"""
DUMP = """
import pathlib, pickle
import cloudpickle
import importable

pathlib.Path("by_name.pickle").write_bytes(pickle.dumps(importable.functions))
pathlib.Path("by_value.pickle").write_bytes(cloudpickle.dumps(functions))
"""
LOAD = """
import pathlib, pickle, sys
import numpy as np

loaded = pickle.loads(pathlib.Path("{way}.pickle").read_bytes())
assert ("importable" in sys.modules) == ("{way}" == "by_name")

from ngjit import ngjit

x = np.arange(6.0)
tuned = dict(parallel=False, fastmath=True, opt_level=1, tile_cache_level=1, tile_cache_size=4096)
for name, expected, options in [
    ("centred", x - 2.5, tuned),
    ("halvings", 4, dict(tile=False, cache=False)),
    ("doubled", 2 * x, dict(fallback=True)),
    ("apply", 3 * x, dict(inplace=False)),
    ("rectified", np.maximum(x - 2, 0), dict(fuse=False)),
]:
    f = loaded[name]
    np.testing.assert_allclose(f(x), expected, 1e-12, err_msg=name, strict=True)
    assert f.cache_info().currsize == 1, name
    assert f._specialisations.options == ngjit(abs, **options)._specialisations.options, name
assert loaded["halvings"](100 * x) == 11 and loaded["halvings"].cache_info().currsize == 1
result, threads = loaded["task"](x)
assert (result == abs(x - 2)).all() and threads == 1
"""


def git(*arguments):
    english = os.environ | {"LC_ALL": "C"}
    command = ["git", *arguments]
    return subprocess.run(command, cwd=ROOT, env=english, capture_output=True, text=True)


def output_of(source, script, tree):
    done = run_source(source + IMPORTS_CHECK.format(tree=str(tree)), script, tree)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip(f"git is not installed, so the release {RELEASE} cannot be extracted")
    # Status 1 is an unknown commit. Any other trouble with git must fail, not skip.
    found = git("rev-parse", "--verify", "--quiet", f"{RELEASE}^{{commit}}")
    if found.returncode == 1 or "not a git repository" in found.stderr:
        pytest.skip(f"git does not have the released commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    archive = folder / "release.zip"
    done = git("archive", f"--output={archive}", RELEASE)
    assert done.returncode == 0, done.stderr
    shutil.unpack_archive(archive, folder)
    return folder


@pytest.fixture(scope="module")
def pickles(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pickles")
    (folder / "importable.py").write_text(FUNCTIONS)
    output_of(FUNCTIONS + DUMP, folder / "dump.py", release)
    (folder / "dump.py").unlink()  # a loop on data must find its source in the pickle
    return folder


def test_every_public_page_with_python_is_listed(release):
    pages = [page for page in pages_of(release) if script_of(page).strip()]
    assert set(pages) == {release / page for page in [*PAGES, "docs/extending.md"]}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_the_release_run(page, release, tmp_path):
    done = run_blocks(release / page, tmp_path)
    assert done.returncode == 0, done.stderr


def test_the_stage_names_of_the_release_give_ir(release, tmp_path):
    stages = json.loads(output_of(LOWERED + LIST_STAGES, tmp_path / "then.py", release))
    assert set(stages["loops without []"]) > set(stages["arrays without []"]) > {"traced", "llvm"}
    output_of(LOWERED + SHOW_STAGES.format(stages=stages), tmp_path / "now.py", ROOT)


@pytest.mark.parametrize("way", ["by_name", "by_value"])
def test_the_pickles_of_the_release_load_with_their_options(way, pickles):
    output_of(LOAD.format(way=way), pickles / f"load_{way}.py", ROOT)
