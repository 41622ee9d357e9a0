"""From LLVM IR to optimised IR, assembly or an object file, with llvmlite.

Nothing here reorders or contracts floating-point operations: only flags in the IR allow that.
"""

from __future__ import annotations

import ctypes
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm
from llvmlite.binding import ffi
from llvmlite.binding.newpassmanagers import NewPassManager

from ngjit.contract.abi import SCHEDULED
from ngjit.errors import CompilerError
from ngjit.ir.context import compile_lock
from ngjit.runtime.helpers import run_together
from ngjit.runtime.parts import Part, parts_of
from ngjit.target import Target, named_target

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

# llvmlite holds one lock during every call. Threads that share no context and no machine need none.
_unlocked = ffi.lib._lib
_idle_machines: dict[tuple[Target, int], list[llvm.TargetMachine]] = defaultdict(list)


def optimised_ir(llvm_ir: str, target: Target, opt_level: int, has_scalar_loops: bool) -> str:
    with (
        compile_lock,
        _optimised(Part(llvm_ir, has_scalar_loops), target, opt_level) as (module, _),
    ):
        return str(module)


def assembly(llvm_ir: str, target: Target, opt_level: int, has_scalar_loops: bool) -> str:
    with compile_lock, _selects_kept(target):
        return _emitted(Part(llvm_ir, has_scalar_loops), target, opt_level, False).decode()


def object_code(
    llvm_ir: str,
    target: Target,
    opt_level: int,
    has_scalar_loops: bool,
    meanwhile: Callable[[], object] | None = None,
) -> bytes:
    """One position-independent object file. If a helper makes it, the caller does `meanwhile`."""
    emit = functools.partial(_emitted, Part(llvm_ir, has_scalar_loops), target, opt_level)
    with compile_lock, _selects_kept(target):
        return bytes(run_together([meanwhile, emit])[1]) if meanwhile else emit()


def object_files(
    llvm_ir: str, target: Target, opt_level: int, has_scalar_loops: bool
) -> tuple[bytes, ...]:
    """A program's code in parts that are made at the same time, and must be loaded together."""
    parts = parts_of(llvm_ir, has_scalar_loops)
    with compile_lock, _selects_kept(target):
        return tuple(
            run_together([functools.partial(_emitted, x, target, opt_level) for x in parts])
        )


def _emitted(part: Part, target: Target, opt_level: int, is_object: bool = True) -> bytes:
    with _optimised(part, target, opt_level) as (module, machine), ffi.OutputString() as error:
        buffer = _unlocked.LLVMPY_TargetMachineEmitToMemory(machine, module, is_object, error)
        if not buffer:
            raise CompilerError(str(error), "llvm", part.llvm_ir)
    try:
        size = ffi.lib.LLVMPY_GetBufferSize(buffer)
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), size)
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


@contextmanager
def _selects_kept(target: Target) -> Iterator[None]:
    """For x86, LLVM turns a `min` in a loop into a branch, betting that the data is predictable.

    Its only switch is global, and Numba may share it, so it is off for this one compilation.
    """
    if _architecture(target) != "x86_64":
        yield
        return
    llvm.set_option("ngjit", "-x86-cmov-converter=false")
    try:
        yield
    finally:
        llvm.set_option("ngjit", "-x86-cmov-converter=true")


def require_runnable(target: Target) -> None:
    """Refuse a target whose instructions this machine lacks."""
    host = named_target("host")
    wanted = {feature for feature in target.features.split(",") if feature.startswith("+")}
    if _architecture(target) != _architecture(host) or wanted - set(host.features.split(",")):
        raise RuntimeError(
            f"NGJIT_CPU asks for code for {_architecture(target)} ({target.cpu}), which this "
            f"machine ({host.cpu}) cannot run. Unset it, or inspect the code with lower()."
        )


def _architecture(target: Target) -> str:
    return target.triple.partition("-")[0].replace("arm64", "aarch64")


@contextmanager
def _machine(target: Target, opt_level: int) -> Iterator[llvm.TargetMachine]:
    """One that no other thread is using."""
    features, idle = target.features, _idle_machines[target, opt_level]
    if target.vector_bytes == 64:
        features += ",-prefer-256-bit"  # or LLVM's own vectorisers use half of each register
    try:
        machine = idle.pop()
    except IndexError:
        machine = llvm.Target.from_triple(target.triple).create_target_machine(
            target.cpu, features, opt_level, reloc="pic", codemodel="small"
        )
    yield machine
    idle.append(machine)


@contextmanager
def _optimised(
    part: Part, target: Target, opt_level: int
) -> Iterator[tuple[llvm.ModuleRef, llvm.TargetMachine]]:
    # A context never frees its types and constants, so each module has its own.
    with (
        llvm.create_context() as context,
        _parse(part.llvm_ir, context) as module,
        _machine(target, opt_level) as machine,
    ):
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        if part.has_scalar_loops or not opt_level:
            with _kernels_set_aside(module, machine, opt_level):
                _run_passes(module, machine, opt_level, is_full=True)
        else:
            _run_passes(module, machine, opt_level, is_full=False)
        yield module, machine


@contextmanager
def _kernels_set_aside(
    module: llvm.ModuleRef, machine: llvm.TargetMachine, opt_level: int
) -> Iterator[None]:
    """Give scheduled kernels their few passes, and keep them from any that run in the block.

    llvmlite cannot take `optnone` off a function again, so a copy replaces each at the end.
    """
    if not opt_level or not _scheduled_kernels(module):
        yield
        return
    _run_passes(module, machine, opt_level, is_full=False)
    with module.clone() as copy:
        names = {name: copy.get_function(name).linkage for name in _scheduled_kernels(copy)}
        for each in (*copy.functions, *copy.global_variables):
            if each.linkage == llvm.Linkage.external and not each.is_declaration:
                each.linkage = llvm.Linkage.available_externally
        for name in names:
            copy.get_function(name).linkage = llvm.Linkage.external
            module.get_function(name).linkage = llvm.Linkage.weak_any
            module.get_function(name).add_function_attribute("optnone")
        yield
        module.link_in(copy)
    for name, linkage in names.items():
        module.get_function(name).linkage = linkage


def _scheduled_kernels(module: llvm.ModuleRef) -> list[str]:
    mark = SCHEDULED.encode()
    defined = (each for each in module.functions if not each.is_declaration)
    return [each.name for each in defined if mark in b" ".join(each.attributes)]


def _parse(llvm_ir: str, context: llvm.ContextRef) -> llvm.ModuleRef:
    try:
        return llvm.parse_assembly(llvm_ir, context)
    except RuntimeError as error:
        raise CompilerError(str(error), "llvm", llvm_ir) from None


# Array kernels arrive vectorised, unrolled and hoisted as their schedule wants them. These passes
# leave them as fast as LLVM's whole pipeline does, in a fifth of its time.
_KERNEL_PASSES = (
    "always_inliner",
    "ipsccp",
    "dead_arg_elimination",
    "global_dead_code_eliminate",
    "sroa",
    "instruction_combine",
    "simplify_cfg",
    "loop_rotate",
    "simplify_cfg",
)


def _run_passes(
    module: llvm.ModuleRef, machine: llvm.TargetMachine, opt_level: int, is_full: bool
) -> None:
    with llvm.create_pipeline_tuning_options(opt_level) as tuning:
        tuning.loop_vectorization = tuning.slp_vectorization = opt_level >= 2
        tuning.loop_unrolling = tuning.loop_interleaving = opt_level >= 2
        with llvm.create_pass_builder(machine, tuning) as builder:
            if is_full:
                passes = builder.getModulePassManager()
            else:
                passes = llvm.create_new_module_pass_manager()
                for name in _KERNEL_PASSES:
                    getattr(passes, f"add_{name}_pass")()
            try:
                _unlocked.LLVMPY_RunNewModulePassManager(passes, module, builder)
            finally:
                NewPassManager._dispose(passes)  # `close` finds another base's, which frees nothing
                passes.detach()
