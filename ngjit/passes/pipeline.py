"""The passes in order, in named groups, each with the condition under which it runs."""

from __future__ import annotations

from mlir import ir

from ngjit.errors import CompilerError
from ngjit.ir.editing import copy_of
from ngjit.ir.translate import llvm_ir_of
from ngjit.options import Options
from ngjit.passes import canonicalize
from ngjit.passes.calls import outline, summarise
from ngjit.passes.conditions import has_control_flow, has_vectors, option
from ngjit.passes.facts import report_loops
from ngjit.passes.facts.instrument import instrument
from ngjit.passes.facts.probes import Probe
from ngjit.passes.kernels import (
    drop_empty,
    exit_early,
    halve_symmetric,
    in_place,
    shape_reductions,
    zero_pages,
)
from ngjit.passes.kernels.fusion import fuse
from ngjit.passes.kernels.packing import orient_operands, pack, pack_strided
from ngjit.passes.kernels.tiling import skew_steps, slice_products, tile
from ngjit.passes.lower import (
    abi,
    affine,
    arena,
    arithmetic,
    bound_trips,
    count_trips,
    generic,
    heap,
    keep,
    linalg,
    llvm,
    math,
    polls,
    scf,
    shifts,
    tasks,
)
from ngjit.passes.manager import Compilation, Group, KernelGroup, Pass, passes_of, run_passes
from ngjit.passes.scalar import (
    batch_kernels,
    carry_best,
    carry_stored_values,
    close_induction_variables,
    forward_loads,
    hoist_invariants,
    if_convert,
    ignore_breaks,
    peel_edges,
    promote_to_registers,
    raise_to_kernels,
    remove_checks,
    split_recurrences,
    unroll,
    unroll_and_jam,
    version_loops,
    version_short,
)
from ngjit.passes.threads import parallelise, privatise
from ngjit.passes.vector import choose_lanes, vectorise
from ngjit.target import Target

PIPELINE = (
    Group("to generics", [keep, outline, canonicalize, linalg, generic, summarise]),
    # The user's loops. Simplifying them lets the prover see more.
    Group(
        "simplify loops",
        [unroll, forward_loads, hoist_invariants, close_induction_variables, ignore_breaks],
        [has_control_flow],
    ),
    Group("remove checks", [remove_checks, version_loops, peel_edges], [has_control_flow]),
    # Branches become selects only now, since the proofs read them.
    Group(
        "restructure loops",
        [if_convert, ignore_breaks, promote_to_registers, carry_best, unroll_and_jam],
        [has_control_flow],
    ),
    Group("raise loops", [raise_to_kernels], [has_control_flow]),
    Group("split loops", [split_recurrences], [has_control_flow, has_vectors]),
    # Kernels, raised ones included. An unrolled reduction fuses like any elementwise kernel.
    KernelGroup("shape kernels", [drop_empty, shape_reductions]),
    KernelGroup("fuse", [fuse], [option("fuse")]),
    KernelGroup("reuse memory", [in_place], [option("inplace")]),
    Group("batch loops", [batch_kernels], [has_control_flow, has_vectors]),
    # Vectors come before threads, since they leave less work. Both come before tiling, which gives
    # no threads to a kernel inside a loop that has them.
    Group("plan vector loops", [choose_lanes, pack_strided], [has_control_flow, has_vectors]),
    Group("plan threads", [parallelise, privatise], [has_control_flow, option("parallel")]),
    Group("shorten chains", [carry_stored_values, version_short], [has_control_flow]),
    Group("tile time", [skew_steps], [has_control_flow, option("tile")]),
    KernelGroup("skip work", [zero_pages, exit_early]),
    # Kernels need tiles for threads too, so `tile` always runs. A packed copy is a tile's size.
    KernelGroup("orient", [halve_symmetric, slice_products, orient_operands], [option("tile")]),
    KernelGroup("tile", [tile]),
    KernelGroup("pack", [pack], [option("tile")]),
    # No analysis reads vector loads and stores, so they are emitted last.
    Group(
        "emit vector loops", [report_loops, vectorise, bound_trips, count_trips], [has_control_flow]
    ),
    KernelGroup("emit kernels", [affine]),
    # The arena is planned after the tasks, whose temporaries belong to a thread.
    Group("to LLVM", [arithmetic, scf, math, tasks, polls, arena, heap, shifts, abi, llvm]),
)
PASSES = passes_of(PIPELINE)
RUNTIME_STAGES = ("zero_pages", "polls")  # these count on the native entry, which an export lacks


def run_pipeline(
    module: ir.Module, options: Options, target: Target, keep_ir: bool = False
) -> Compilation:
    """Lower a traced module, in place, to LLVM IR."""
    traced = copy_of(module)
    try:
        compilation = run_passes(module, options, target, PASSES, keep_ir, verify_each=keep_ir)
    except CompilerError:
        if not keep_ir:  # an earlier pass may have left invalid IR, and then it takes the blame
            run_passes(traced, options, target, PASSES, verify_each=True)
        raise
    compilation.llvm_ir = llvm_ir_of(module)
    return compilation


def run_profiled(module: ir.Module, options: Options, target: Target) -> Compilation:
    """`run_pipeline` for a program that fills the probes in its findings as it runs."""
    stages = list(PASSES.items())
    stages.insert(list(PASSES).index("pack") + 1, ("instrument", Pass(instrument)))
    compilation = run_passes(module, options, target, dict(stages), profile=Probe("call", []))
    compilation.llvm_ir = llvm_ir_of(module)
    return compilation
