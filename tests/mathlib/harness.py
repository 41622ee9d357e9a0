"""Runs one expansion over arrays, with stock passes and none of the rest of the compiler."""

import ctypes
import dataclasses
import functools

import llvmlite.binding as llvm
import numpy as np
from mathlib.references import operation_of
from mlir import ir
from mlir.dialects.llvm import translate_module_to_llvmir
from mlir.passmanager import PassManager

from ngjit.ir.context import ir_session
from ngjit.ir.control import loop
from ngjit.ir.index import emit_index
from ngjit.ir.linear import atom
from ngjit.ir.operations import body, emit, function
from ngjit.ir.scalar import Val
from ngjit.ir.types import buffer_type, integer_type, scalar_type, with_lanes
from ngjit.mathlib import EXPANSIONS
from ngjit.target import named_target

HOST = named_target("host")
UNFUSED = dataclasses.replace(HOST, has_fma=False)
FUSED = dataclasses.replace(HOST, has_fma=True)
CAPACITY = 1 << 30  # a memref passed as a bare pointer needs some static size
LOWERING = (
    "builtin.module(convert-scf-to-cf, convert-vector-to-llvm,"
    " convert-func-to-llvm{use-bare-ptr-memref-call-conv}, convert-to-llvm,"
    " reconcile-unrealized-casts)"
)

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


class Kernel:
    """`out[i] = build(*(x[i] for x in inputs))`, `lanes` items at a time (0 for scalars)."""

    def __init__(self, build, inputs, output, lanes, target=HOST, optimise=False):
        self.output, self.step = np.dtype(output), max(lanes, 1)
        with ir_session():
            text = _llvm_ir(build, [*map(np.dtype, inputs), self.output], lanes)
        self.module = llvm.parse_assembly(text)
        self.module.triple = target.triple
        self.machine = llvm.Target.from_triple(target.triple).create_target_machine(
            target.cpu, target.features, opt=3 if optimise else 1, reloc="pic", codemodel="small"
        )
        if optimise:
            builder = llvm.create_pass_builder(self.machine, llvm.PipelineTuningOptions(3))
            builder.getModulePassManager().run(self.module, builder)

    def assembly(self):
        return self.machine.emit_assembly(self.module.clone())

    @functools.cached_property
    def library(self):
        builder = llvm.JITLibraryBuilder().add_object_img(
            self.machine.emit_object(self.module.clone())
        )
        builder.add_current_process().export_symbol("kernel")
        self.jit = llvm.create_lljit_compiler()
        return builder.link(self.jit, "kernel")

    def __call__(self, *arrays):
        size = len(arrays[0])
        padded = [np.pad(array, (0, -size % self.step), mode="edge") for array in arrays]
        out = np.empty(len(padded[0]), self.output)
        words = [len(out), *(array.ctypes.data for array in (*padded, out))]
        ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(self.library["kernel"])(*words)
        return out[:size]


def math_kernel(name, arity, dtype, lanes, target=HOST, optimise=False):
    build = functools.partial(EXPANSIONS[operation_of(name)], target)
    return Kernel(build, [dtype] * arity, dtype, lanes, target, optimise)


def _llvm_ir(build, dtypes, lanes):
    module = ir.Module.create()
    buffers = [buffer_type(scalar_type(dtype), CAPACITY) for dtype in dtypes]
    kernel = function(module, "kernel", [integer_type(64), *buffers])
    size, *inputs, out = body(kernel).arguments
    dialect = "vector" if lanes else "memref"
    with ir.InsertionPoint(body(kernel)):
        with loop(atom(size), step=max(lanes, 1)) as i:
            at = emit_index(i)

            def load(buffer):
                item = with_lanes(buffer.type.element_type, lanes)
                return Val(emit(f"{dialect}.load", [buffer, at], [item]).result)

            emit(f"{dialect}.store", [build(*map(load, inputs)).value, out, at])
        emit("func.return")
    PassManager.parse(LOWERING).run(module.operation)
    return translate_module_to_llvmir(module.operation)
