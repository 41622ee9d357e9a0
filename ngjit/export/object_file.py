"""An object file: the JIT's code without threads, and an entry that stands in for the runtime."""

from __future__ import annotations

import dataclasses

import llvmlite.binding as llvm
import llvmlite.ir as lir

from ngjit.contract import abi
from ngjit.export.interface import MAX_STACK_SCRATCH_BYTES, Embedded, Export, Parameter, Role
from ngjit.ir.operations import body, find_function
from ngjit.ir.translate import llvm_ir_of
from ngjit.ir.types import FLOAT32, FLOAT64
from ngjit.options import Options
from ngjit.passes.manager import run_passes
from ngjit.passes.pipeline import PASSES, RUNTIME_STAGES
from ngjit.runtime import codegen
from ngjit.target import Target

_BYTE, _INT, _WORD, _POINTER = lir.IntType(8), lir.IntType(32), lir.IntType(64), lir.PointerType()
_NULL = lir.Constant(_POINTER, None)
_BLOCK_WORDS = 2  # for each reserve site, after the frame's failure words: an address and a size


def object_file(export: Export, options: Options, target: Target) -> bytes:
    word_count = len(body(find_function(export.module, abi.MAIN_FUNCTION)).arguments)
    options = dataclasses.replace(options, parallel=False)
    passes = {stage: run for stage, run in PASSES.items() if stage not in RUNTIME_STAGES}
    done = run_passes(export.module, options, target, passes)
    entry = _Entry(export, done.needs, word_count)
    linked = _linked(llvm_ir_of(export.module), str(entry.module))
    return codegen.object_code(linked, target, options.opt_level, done.has_scalar_loops)


def _linked(program: str, entry: str) -> str:
    """The entry's names win: a function of the program's that has one of them is renamed."""
    with llvm.create_context() as context, llvm.parse_assembly(entry, context) as module:
        module.link_in(llvm.parse_assembly(program, context))
        for name in (abi.PROGRAM_SYMBOL, abi.RESERVE_SYMBOL):
            module.get_function(name).linkage = llvm.Linkage.internal
        return str(module)


def _word(number: int) -> lir.Constant:
    return lir.Constant(_WORD, number)


def _passed_type(parameter: Parameter) -> lir.Type:
    if parameter.role is not Role.VALUE:
        return _POINTER
    floats = {FLOAT32: lir.FloatType(), FLOAT64: lir.DoubleType()}
    return floats.get(parameter.dtype) or lir.IntType(8 * parameter.dtype.itemsize)


def _at(builder: lir.IRBuilder, words: lir.Value, index: lir.Value) -> lir.Value:
    return builder.gep(words, [index], source_etype=_WORD)


def _stack(builder: lir.IRBuilder, type_: lir.Type, count: int) -> lir.Value:
    room = builder.alloca(type_, max(count, 1))
    room.type, room.align = _POINTER, abi.SCRATCH_ALIGNMENT
    return room


class _Entry:
    """Each call has its own frame and scratch, so calls may run at once."""

    def __init__(self, export: Export, needs: abi.Needs, word_count: int) -> None:
        self.module, self._needs = lir.Module(), needs
        self._allocate = self._function("aligned_alloc", _POINTER, _WORD, _WORD)
        self._free = self._function("free", lir.VoidType(), _POINTER)
        self._define_reserve()
        interface = export.interface
        entry = self._function(interface.name, _INT, *map(_passed_type, interface.parameters))
        builder = lir.IRBuilder(entry.append_basic_block())
        words = _stack(builder, _WORD, word_count)
        passed = zip(interface.parameters, entry.args, strict=True)
        values = {parameter.position: argument for parameter, argument in passed}
        values |= {each.position: self._variable(each) for each in interface.embedded}
        for position in range(word_count):
            word = _at(builder, words, _word(position))
            builder.store(_word(0), word)
            if position in values:
                builder.store(values[position], word)
        builder.ret(self._run(builder, words))

    def _function(self, name: str, result: lir.Type, *parameters: lir.Type) -> lir.Function:
        return lir.Function(self.module, lir.FunctionType(result, parameters), name)

    def _variable(self, embedded: Embedded) -> lir.GlobalVariable:
        type_ = lir.ArrayType(_BYTE, len(embedded.data))
        variable = lir.GlobalVariable(self.module, type_, embedded.name)
        variable.initializer = lir.Constant(type_, bytearray(embedded.data))
        variable.align = abi.SCRATCH_ALIGNMENT
        if not embedded.is_written:
            variable.global_constant, variable.linkage = True, "internal"
        return variable

    def _allocated(self, builder: lir.IRBuilder, size: lir.Value) -> lir.Value:
        """`aligned_alloc` takes only multiples of the alignment."""
        spare = builder.add(size, _word(abi.SCRATCH_ALIGNMENT - 1))
        rounded = builder.and_(spare, _word(-abi.SCRATCH_ALIGNMENT))
        return builder.call(self._allocate, [_word(abi.SCRATCH_ALIGNMENT), rounded])

    def _run(self, builder: lir.IRBuilder, words: lir.Value) -> lir.Value:
        size = self._needs.shared_bytes
        frame_words = abi.FAILURE_WORDS + _BLOCK_WORDS * self._needs.reserve_sites
        frame = _stack(builder, _WORD, frame_words)
        for index in range(abi.FAILURE_WORDS, frame_words):
            builder.store(_word(0), _at(builder, frame, _word(index)))
        if size <= MAX_STACK_SCRATCH_BYTES:
            scratch = _stack(builder, _BYTE, size)
        else:
            scratch = self._allocated(builder, _word(size))
            with builder.if_then(builder.icmp_unsigned("==", scratch, _NULL), likely=False):
                builder.ret(lir.Constant(_INT, abi.OUT_OF_MEMORY))
        program = self._function(abi.PROGRAM_SYMBOL, _INT, _POINTER, _POINTER, _POINTER)
        status = builder.call(program, [frame, scratch, words])
        for index in range(abi.FAILURE_WORDS, frame_words, _BLOCK_WORDS):
            builder.call(
                self._free, [builder.load(_at(builder, frame, _word(index)), typ=_POINTER)]
            )
        if size > MAX_STACK_SCRATCH_BYTES:
            builder.call(self._free, [scratch])
        return status

    def _define_reserve(self) -> None:
        reserve = self._function(abi.RESERVE_SYMBOL, _POINTER, _POINTER, _WORD, _WORD)
        builder = lir.IRBuilder(reserve.append_basic_block())
        frame, site, size = reserve.args
        first = builder.add(builder.mul(site, _word(_BLOCK_WORDS)), _word(abi.FAILURE_WORDS))
        address = _at(builder, frame, first)
        held = _at(builder, address, _word(1))
        with builder.if_then(builder.icmp_signed(">", size, builder.load(held, typ=_WORD))):
            builder.call(self._free, [builder.load(address, typ=_POINTER)])
            builder.store(self._allocated(builder, size), address)
            builder.store(size, held)  # if there was no room, the program ends at once
        builder.ret(builder.load(address, typ=_POINTER))
