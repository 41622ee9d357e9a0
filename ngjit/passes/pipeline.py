"""The passes in order, and the runner that verifies, times and prints each."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from mlir import ir

from ngjit.errors import CompilerError, UnsupportedError
from ngjit.ir.context import forget_ir
from ngjit.ir.dialect import verify_shapes
from ngjit.ir.operations import walk
from ngjit.ir.translate import llvm_ir_of
from ngjit.options import Options, flag_variable
from ngjit.passes import loops
from ngjit.passes.analysis.work import LOOPS
from ngjit.passes.canonicalize import canonicalize
from ngjit.passes.drop_empty_kernels import drop_empty_kernels
from ngjit.passes.expand_math import expand_math
from ngjit.passes.fuse import fuse
from ngjit.passes.insert_polls import insert_polls
from ngjit.passes.loops.bound_trips import bound_trips
from ngjit.passes.loops.carry_best import carry_best
from ngjit.passes.loops.carry_stored_values import carry_stored_values
from ngjit.passes.loops.choose_lanes import choose_lanes
from ngjit.passes.loops.close_counters import close_counters
from ngjit.passes.loops.convert_branches import convert_branches
from ngjit.passes.loops.forward_loads import forward_loads
from ngjit.passes.loops.hoist_invariants import hoist_invariants
from ngjit.passes.loops.ignore_breaks import ignore_breaks
from ngjit.passes.loops.interleave_rows import interleave_rows
from ngjit.passes.loops.pack_strided import pack_strided
from ngjit.passes.loops.peel_edges import peel_edges
from ngjit.passes.loops.promote_to_registers import promote_to_registers
from ngjit.passes.loops.raise_to_kernels import raise_to_kernels
from ngjit.passes.loops.remove_checks import remove_checks
from ngjit.passes.loops.report_loops import report_loops
from ngjit.passes.loops.share_loops import share_loops
from ngjit.passes.loops.shift_for_division import shift_for_division
from ngjit.passes.loops.split_recurrences import split_recurrences
from ngjit.passes.loops.unroll_short_loops import unroll_short_loops
from ngjit.passes.loops.vectorise import vectorise
from ngjit.passes.loops.version_loops import version_loops
from ngjit.passes.lower_affine import lower_affine
from ngjit.passes.lower_ng import lower_ng
from ngjit.passes.lower_to_abi import lower_to_abi
from ngjit.passes.lower_to_affine import lower_to_affine
from ngjit.passes.lower_to_llvm import lower_to_llvm
from ngjit.passes.map_to_generic import map_to_generic
from ngjit.passes.orient_operands import orient_operands
from ngjit.passes.outline_tasks import outline_tasks
from ngjit.passes.pack import pack
from ngjit.passes.plan_arena import plan_arena
from ngjit.passes.reuse_in_place import reuse_in_place
from ngjit.passes.settings import Findings, Settings
from ngjit.passes.shape_reductions import shape_reductions
from ngjit.passes.tile import tile
from ngjit.target import Target

Pass = Callable[[ir.Module, Settings], None]

# Each pass, under the name of the stage that it leaves behind.
PASSES: dict[str, Pass] = {
    "traced": lambda module, settings: verify_shapes(module.operation),
    "canonical": canonicalize,
    "linalg": lower_ng,
    "generic": map_to_generic,
    # The user's scalar loops. The first five make more of them plain to the prover.
    "unrolled": unroll_short_loops,
    "forwarded": forward_loads,
    "hoisted": hoist_invariants,
    "counted": close_counters,
    "breaks": ignore_breaks,
    "proved": remove_checks,
    "versioned": version_loops,
    "peeled": peel_edges,
    "selects": convert_branches,  # after the proofs, which read the branches
    "exits": ignore_breaks,  # again, for the branches that are now selects
    "promoted": promote_to_registers,
    "searches": carry_best,
    "interleaved": interleave_rows,
    "raised": raise_to_kernels,
    "split": split_recurrences,
    # Kernels, the raised ones among them.
    "nonempty": drop_empty_kernels,
    "reductions": shape_reductions,  # before fusion, which an unrolled reduction takes part in
    "fused": fuse,
    "in_place": reuse_in_place,  # before tiling, which then has fewer buffers to keep in cache
    "lanes": choose_lanes,  # before the threads, since vectors leave less work to share
    "transposed": pack_strided,
    "shared": share_loops,  # before tiling, which gives no threads to a kernel in such a loop
    "carried": carry_stored_values,
    "oriented": orient_operands,
    "tiled": tile,
    "packed": pack,  # after tiling, so that a copy is only as large as a tile needs
    "reported": report_loops,
    "vectors": vectorise,  # last, because no analysis reads vector loads and stores
    "bounded": bound_trips,
    "affine": lower_to_affine,
    "scf": lower_affine,
    "math": expand_math,
    "tasks": outline_tasks,
    "polls": insert_polls,
    "arena": plan_arena,  # after the tasks, whose temporaries belong to a thread
    "shifts": shift_for_division,
    "abi": lower_to_abi,
    "llvm": lower_to_llvm,
}


@dataclass
class Compilation(Findings):
    llvm_ir: str = ""
    stages: dict[str, str] = field(default_factory=dict)  # empty unless asked for
    seconds: dict[str, float] = field(default_factory=dict)


def run_pipeline(
    module: ir.Module, options: Options, target: Target, keep_ir: bool = False
) -> Compilation:
    """Lower a traced module, in place, to LLVM IR."""
    compilation = run_passes(module, options, target, PASSES, keep_ir)
    compilation.llvm_ir = llvm_ir_of(module)
    return compilation


def run_passes(
    module: ir.Module,
    options: Options,
    target: Target,
    passes: dict[str, Pass],
    keep_ir: bool = False,
) -> Compilation:
    compilation, prints = Compilation(), flag_variable("NGJIT_PRINT_IR")
    settings = Settings(options, target, compilation)
    has_loops = functools.cache(lambda: bool(walk(module.operation, *LOOPS, "scf.if")))
    for stage, run in passes.items():
        if run.__module__.startswith(loops.__name__) and not has_loops():
            continue  # asked once, before tiling makes loops of our own
        started = time.perf_counter()
        try:
            run(module, settings)
            module.operation.verify()
        except (UnsupportedError, MemoryError):
            raise
        except Exception as error:
            raise CompilerError(f"{type(error).__name__}: {error}", stage, str(module)) from error
        finally:
            forget_ir()
        compilation.seconds[stage] = seconds = time.perf_counter() - started
        if keep_ir:
            compilation.stages[stage] = str(module)
        if prints:
            print(f"// stage {stage}: {seconds * 1e3:.1f} ms\n{module}", file=sys.stderr)
    return compilation
