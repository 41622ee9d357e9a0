"""The runner, and what the whole pipeline makes of the benchmark's programs."""

import numpy as np
import pytest
from passes.stages import TARGET
from passes.structure import compiled, scratch

import ngjit
from bench.workloads import ARRAY, WORKLOADS
from ngjit.frontend.recording.history import History
from ngjit.frontend.tracer import trace_call
from ngjit.ir.context import ir_session
from ngjit.ir.operations import walk
from ngjit.options import Options
from ngjit.passes import pipeline
from ngjit.passes.kernels.model.reader import read_kernel
from ngjit.passes.manager import Pass
from ngjit.passes.pipeline import run_pipeline

MIB = 1 << 20


def test_the_stages_are_in_order():
    stages = list(compiled(np.negative, np.ones(9)).stages)
    assert [each for each in stages if each in ("traced", "generic", "affine", "llvm")] == [
        "traced",
        "generic",
        "affine",
        "llvm",
    ]


def test_a_pass_that_breaks_the_ir_is_named(monkeypatch):
    def drop_terminator(module, settings):
        walk(module.operation, "func.return")[0].erase()

    monkeypatch.setitem(pipeline.PASSES, "fuse", Pass(drop_terminator))
    with pytest.raises(ngjit.CompilerError) as caught:
        ngjit.ngjit(lambda x: x + 1, cache=False)(np.ones(9))
    assert caught.value.stage == "fuse" and "linalg.generic" in caught.value.ir


@pytest.mark.parametrize(
    ("name", "most_kernels", "most_scratch"),
    [
        *((name, 1, 0) for name in ("quadratic", "black_scholes", "haversine", "gelu", "sobel")),
        *((name, 1, 0) for name in ("symmetrize", "max_pool", "adam_step")),
        *((name, 1, 8 << 10) for name in ("softmax", "layer_norm")),  # a row for each thread
        *((name, 1, MIB) for name in ("nearest_centroid", "nbody_acceleration", "mlp")),
        ("embedding_bag", 2, MIB),  # one checks the indices
        ("matmul_f32", 1, MIB),
        ("attention", 1, 2 * MIB),  # its scores are 12 MiB
    ],
)
def test_workloads_keep_their_fusion(name, most_kernels, most_scratch):
    workload = ARRAY[name]()
    assert len(compiled(workload.function, *workload.arguments).kernels) <= most_kernels
    assert scratch(workload.function, *workload.arguments) <= most_scratch


def test_each_kernel_is_read_once(monkeypatch):
    read = []

    def counted(op):
        read.append(op.name)
        return read_kernel(op)

    monkeypatch.setattr("ngjit.passes.kernels.model.kernels.read_kernel", counted)
    workload = ARRAY["softmax"]()
    stages = compiled(workload.function, *workload.arguments).stages
    assert len(read) == stages["generic"].count("linalg.generic") == 5
    assert stages["fuse"].count("linalg.generic") < 5 and "scf.for" in stages["tile"]


@pytest.mark.parametrize("name", ["attention", "heat", "conjugate_gradient"])
def test_showing_the_stages_changes_no_code(name):
    workload = WORKLOADS[name]()
    with ir_session():
        module = trace_call(workload.function, workload.arguments, {}, History()).module
        unseen = run_pipeline(module, Options(), TARGET).llvm_ir
    assert compiled(workload.function, *workload.arguments).llvm_ir == unseen
