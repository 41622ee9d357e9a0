"""`f.lower(*args)`: every stage can be read, and nothing runs."""

import numpy as np
import pytest

from ngjit import ngjit
from ngjit.runtime import codegen


def bump(x):
    x += np.sqrt(x)
    return x.sum()


def test_every_stage_is_text_and_nothing_runs():
    x, compiled = np.ones(100), ngjit(bump)
    lowered = compiled.lower(x)
    named = ["traced", "generic", "affine", "llvm"]
    assert [stage for stage in lowered.stages if stage in named] == named
    assert "linalg.map" in lowered.ir("traced")
    assert "linalg.generic" in lowered.ir("generic") and "linalg.map" not in lowered.ir("generic")
    assert "linalg." not in lowered.ir("affine")
    assert "llvm.func" in lowered.ir("llvm")
    assert "define" in lowered.llvm_ir() and "sqrt" in lowered.assembly()
    assert (x == 1).all() and compiled.cache_info().misses == 0
    with pytest.raises(ValueError, match=r"no stage 'machine'.*traced"):
        lowered.ir("machine")


def test_the_object_code_is_what_the_jit_loads(monkeypatch):
    compiled, x, made = ngjit(bump, cache=False), np.ones(100), []
    expected, generate = compiled.lower(x).object_code(), codegen.object_files

    def recording(*arguments):
        made.append(generate(*arguments))
        return made[-1]

    monkeypatch.setattr(codegen, "object_files", recording)
    assert compiled(x) == 200
    assert made[-1] == (expected,)  # a program this small has one part
