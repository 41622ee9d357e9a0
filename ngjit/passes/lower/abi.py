"""Meet the runtime's calling convention, which `ngjit.contract.abi` describes.

    ng.check(%holds, %i) {failure = 3}   =>   scf.if !%holds { frame[0] = %i; ng.fail(3) }
    ng.poll                              =>   %status = call @ngjit_poll(%frame)
                                              scf.if %status != 0 { ng.fail(%status) }

The main function and each task get a frame, return a status, and are entered through a function
that unpacks their words. One that does little but call kernels is *cold*: it is inlined into its
entry, which LLVM does not optimise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from mlir import ir

from ngjit.contract import abi
from ngjit.ir.attributes import CYCLES, INDIVISIBLE
from ngjit.ir.control import LOOPS, branch, rarely, when
from ngjit.ir.dialect import CALLS, reaches_python, unwrap
from ngjit.ir.editing import erase_op, move_into_place, replace_op, replace_value, set_type
from ngjit.ir.heap.allocator import use_pointers
from ngjit.ir.index import index_val
from ngjit.ir.linear import atom
from ngjit.ir.operations import (
    attribute,
    blocks,
    body,
    call,
    captured_values,
    children,
    declare,
    definer,
    emit,
    function,
    function_name,
    functions,
    integer_attribute,
    mark_for_llvm,
    mark_unaliased,
    symbol,
    terminator,
    update_signature,
    walk,
)
from ngjit.ir.scalar import Val, constant, maximum
from ngjit.ir.stock.pointers import (
    advanced,
    bare_type,
    buffer_at,
    load_word,
    pointer_to,
    pointer_type,
    stack_room,
    store_words,
)
from ngjit.ir.types import INT32, INT64, UINT64, integer_type, is_half_type
from ngjit.ir.view import buffer_size, item_bytes
from ngjit.passes.analysis.aliasing import is_result
from ngjit.passes.calls.graph import callee_name, routines
from ngjit.passes.lower import native
from ngjit.passes.lower.tasks import drivers
from ngjit.passes.settings import Settings

# Asking for more items than this is sure to fail, and their size in bytes still fits a word.
_MAX_RESERVED_ITEMS = 1 << 58
# An unoptimised operation wastes under a cycle, so this bounds the loss at about a hundredth.
MIN_CYCLES_PER_COLD_OPERATION = 64


def run(module: ir.Module, settings: Settings) -> None:
    main, *tasks = drivers(module)
    unaliased = _unaliased_parameters(main)
    close = next(
        (op for op in functions(module) if function_name(op) == abi.CLOSE_HEAP_FUNCTION), None
    )
    main_is_cold = close is None and not settings.findings.has_scalar_loops and _is_cold(main)
    are_cold = list(map(_is_cold, tasks))
    for op in functions(module):
        for argument in body(op).arguments:
            set_type(argument, bare_type(argument.type))
        update_signature(op)
    for op in (main, *routines(module), *tasks):
        _Driver(op, module).lower()
    main.attributes["sym_visibility"] = attribute("private")
    mark_unaliased(main, [*unaliased, True, False])  # then come the arena and the frame
    entry = _add_entry(module, main, abi.PROGRAM_SYMBOL, 0, main_is_cold)
    del entry.attributes["sym_visibility"]
    if close is not None:
        _close_heap(module, entry, close)
    for task, is_cold in zip(tasks, are_cold, strict=True):
        _add_entry(module, task, _entry_name(function_name(task)), 2, is_cold)


def _close_heap(module: ir.Module, entry: ir.Operation, close: ir.Operation) -> None:
    close.attributes["sym_visibility"] = attribute("private")
    with ir.InsertionPoint(terminator(body(entry))):
        call(close, [buffer_at(body(entry).arguments[1], body(close).arguments[0].type)])
    use_pointers(module)


def _is_cold(driver: ir.Operation) -> bool:
    """Does it spend nearly all its time in kernels? Then LLVM need not optimise it."""
    calls = walk(driver, "func.call", "ng.parallel")
    if _has_halves(value for op in walk(driver) for value in op.operands):
        return False
    return any(map(CYCLES.is_on, calls)) and all(map(_is_cold_loop, walk(driver, *LOOPS)))


def _has_halves(values: Iterable[ir.Value]) -> bool:
    """Unoptimised code moves a 16-bit float through a library function, which may be missing."""
    return any(is_half_type(each.type) for each in values)


def _is_cold_loop(loop: ir.Operation) -> bool:
    own = [op for block in blocks(loop) for op in children(block)]
    # What it loads may decide how long its kernels are, and their cycles are only a bound.
    if any(definer(op.operands[0]).name != "memref.alloca" for op in walk(loop, "memref.load")):
        return False
    called = sum(CYCLES.get(op, 0) for op in own)
    is_outer = any(op.name in LOOPS for op in own)
    return is_outer or called >= MIN_CYCLES_PER_COLD_OPERATION * len(walk(loop))


def _unaliased_parameters(main: ir.Operation) -> list[bool]:
    """A flag for each but the arena. A host call may reach the caller's arrays by other names."""
    *parameters, _ = body(main).arguments
    calls_host = any(map(reaches_python, walk(main, *CALLS)))
    return [
        isinstance(each.type, ir.MemRefType) and (is_result(each) or not calls_host)
        for each in parameters
    ]


def _entry_name(task: str) -> str:
    return f"enter_{task}"


def _entry_type(range_words: int) -> ir.FunctionType:
    inputs = [pointer_type()] * 3 + [integer_type(64)] * range_words
    return ir.FunctionType.get(inputs, [integer_type(32)])


def _add_entry(
    module: ir.Module, driver: ir.Operation, name: str, range_words: int, is_cold: bool
) -> ir.Operation:
    """It calls the driver, or takes the place of a cold one."""
    type_ = _entry_type(range_words)
    entry = function(module, name, type_.inputs, type_.results)
    frame, scratch, words, *bounds = body(entry).arguments
    parameters = list(body(driver).arguments)
    packed = len(parameters) - range_words - 2

    def argument(at: int) -> ir.Value:
        if at < packed:
            return load_word(words, at, parameters[at].type)
        given = [*bounds, scratch, frame][at - packed]
        return buffer_at(given, parameters[at].type) if given == scratch else given

    if not _has_halves(parameters):
        mark_for_llvm(entry, "noinline", "optnone")
    with ir.InsertionPoint(body(entry)):
        if is_cold:
            _inline(driver, argument)
        else:
            mark_for_llvm(driver, "noinline")  # or LLVM would optimise its loops a second time
            emit("func.return", call(driver, [*map(argument, range(len(parameters)))]).results)
    return entry


def _inline(driver: ir.Operation, argument: Callable[[int], ir.Value]) -> None:
    """Each argument is read at its first use, or LLVM takes quadratic time over them all."""
    unread = {parameter: at for at, parameter in enumerate(body(driver).arguments)}
    for op in children(body(driver)):
        for value in captured_values(op):
            if value in unread:
                replace_value(value, argument(unread.pop(value)))
        move_into_place([op])
    erase_op(driver)


class _Driver:
    """Each method gives the values that replace an operation's results."""

    def __init__(self, op: ir.Operation, module: ir.Module) -> None:
        self.op, self.module = op, module
        self.frame = body(op).add_argument(pointer_type(), op.location)

    def lower(self) -> None:
        for op in walk(self.op, "scf.for", "scf.while", "scf.if", "arith.select"):
            for value in (*op.results, *(each for b in blocks(op) for each in b.arguments)):
                set_type(value, bare_type(value.type))
        for op in walk(self.op, *self._LOWERINGS):
            with ir.InsertionPoint(op), op.location:
                results = self._LOWERINGS[op.name](self, op)
            replace_op(op, results)
        for op in walk(self.op, "ng.operand"):
            erase_op(op)
        end = terminator(body(self.op))
        with ir.InsertionPoint(end):
            emit("func.return", [constant(0, INT32).value, *end.operands])
        erase_op(end)
        update_signature(self.op)

    def _runtime(self, name: str, arguments: Sequence[ir.Value], result: ir.Type) -> ir.Value:
        arguments = [self.frame, *arguments]
        if name not in ir.SymbolTable(self.module.operation):
            declare(self.module, name, [each.type for each in arguments], [result])
        return emit("func.call", arguments, [result], callee=symbol(name)).result

    def _fail_if(self, fails: Val, status: Val, words: Sequence[ir.Value] = ()) -> None:
        with when(rarely(fails)):
            store_words(words, self.frame)
            emit("ng.fail", [status.value])

    def _pass_on(self, name: str, *arguments: ir.Value) -> None:
        status = Val(self._runtime(name, arguments, integer_type(32)))
        self._fail_if(status.differs(0), status)

    def _packed(self, operands: Sequence[ir.Value], spare: int = 0) -> ir.Value:
        with ir.InsertionPoint.at_block_begin(body(self.op)):
            words = stack_room(integer_type(64), len(operands) + spare)
        store_words([unwrap(each) for each in operands], words)
        return words

    def _check(self, op: ir.Operation) -> list[ir.Value]:
        holds, *words = op.operands
        self._fail_if(~Val(holds), constant(integer_attribute(op, "failure"), INT32), words)
        return []

    def _index(self, op: ir.Operation) -> list[ir.Value]:
        index, extent = map(Val, op.operands)

        def is_outside(position: Val) -> Val:
            return position.bitcast(UINT64) >= extent.bitcast(UINT64)

        def wrapped() -> list[ir.Value]:
            failure = constant(integer_attribute(op, "failure"), INT32)
            self._fail_if(is_outside(position := index + extent), failure, list(op.operands))
            return [position.value]

        # A branch, so that the usual index waits for nothing.
        is_unusual = rarely(is_outside(index))
        return list(branch(is_unusual, [op.result.type], wrapped, lambda: [index.value]))

    def _host_call(self, op: ir.Operation) -> list[ir.Value]:
        words = self._packed(list(op.operands), len(op.results))
        self._pass_on(abi.HOST_SYMBOL, index_val(integer_attribute(op, "callee")).value, words)
        return [load_word(words, len(op.operands) + at, r.type) for at, r in enumerate(op.results)]

    def _call(self, op: ir.Operation) -> list[ir.Value]:
        arguments = [*map(unwrap, op.operands), self.frame]
        types = [integer_type(32), *(each.type for each in op.results)]
        status, *results = emit(
            "func.call", arguments, types, callee=symbol(callee_name(op))
        ).results
        self._fail_if(Val(status).differs(0), Val(status))
        return list(results)

    def _hold(self, op: ir.Operation) -> list[ir.Value]:
        (owner,), slot = op.operands, integer_attribute(op, "slot")
        place = abi.FAILURE_WORDS + 2 * slot
        with when(rarely(Val(load_word(self.frame, place, owner.type)).differs(Val(owner)))):
            of_python = index_val(integer_attribute(op, "of_python")).value
            self._pass_on(abi.HOLD_SYMBOL, index_val(slot).value, owner, of_python)
        return [load_word(self.frame, place + 1, owner.type)]

    def _parallel(self, op: ir.Operation) -> list[ir.Value]:
        count, *captures = op.operands
        entry = symbol(_entry_name(op.attributes["task"].value))
        task = emit("func.constant", [], [_entry_type(2)], value=entry).result
        arguments = [task, self._packed(captures), count]
        if INDIVISIBLE.is_on(op):  # the next poll sees an interrupt too
            status = Val(self._runtime(abi.PARALLEL_SYMBOL, arguments, integer_type(32)))
            self._fail_if(status.differs(0) & status.differs(abi.INTERRUPTED), status)
        else:
            self._pass_on(abi.PARALLEL_SYMBOL, *arguments)
        return []

    def _poll(self, op: ir.Operation) -> list[ir.Value]:
        self._pass_on(abi.POLL_SYMBOL)
        return []

    def _reserve(self, op: ir.Operation) -> list[ir.Value]:
        site, items = op.operands[0], maximum(Val(op.operands[1]), 1)
        no_memory = constant(abi.OUT_OF_MEMORY, INT32)
        self._fail_if(items > _MAX_RESERVED_ITEMS, no_memory)
        size = items * item_bytes(op.result)
        pointer = self._runtime(abi.RESERVE_SYMBOL, [site, size.value], pointer_type())
        address = Val(emit("llvm.ptrtoint", [pointer], [site.type]).result, INT64)
        self._fail_if(address.equals(0), no_memory)
        return [buffer_at(pointer, op.result.type)]

    def _view(self, op: ir.Operation) -> list[ir.Value]:
        offset = index_val(atom(op.operands[1])).value
        return [buffer_at(advanced(pointer_to(op.operands[0]), offset), op.result.type)]

    def _retype(self, op: ir.Operation) -> list[ir.Value]:
        return [buffer_at(pointer_to(op.operands[0]), op.result.type)]

    def _alloca(self, op: ir.Operation) -> list[ir.Value]:
        words = -(-buffer_size(op.result) * item_bytes(op.result) // 8)  # aligned for any retyping
        return [buffer_at(stack_room(integer_type(64), words), op.result.type)]

    _LOWERINGS: ClassVar[dict[str, Callable[[_Driver, ir.Operation], list[ir.Value]]]] = {
        "ng.check": _check,
        "ng.index": _index,
        "ng.host_call": _host_call,
        "ng.call": _call,
        "ng.hold": _hold,
        "ng.symbol": lambda self, op: native.address_of(op, self.module),
        "ng.native_call": lambda self, op: native.call(op, self._packed),
        "ng.peek": lambda self, op: native.peek(op),
        "ng.poke": lambda self, op: native.poke(op),
        "ng.parallel": _parallel,
        "ng.poll": _poll,
        "ng.reserve": _reserve,
        "ng.retype": _retype,
        "memref.view": _view,
        "memref.alloca": _alloca,
        "memref.cast": lambda self, op: [op.operands[0]],
    }
