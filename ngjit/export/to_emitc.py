"""From loops over flat buffers to EmitC functions over pointers.

    %s = scf.for %i = ... iter_args(%t = %zero)        double s = 0; s = zero;
      %x = memref.load %a[%i]                     =>   for (...) { double t = s;
      scf.yield %t + %x                                  double x = a[i]; s = t + x; }

MLIR's own conversions take only memrefs that are C arrays, and no early return.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from mlir import ir

from ngjit.contract import abi
from ngjit.export import emitc
from ngjit.export.c_arithmetic import formula
from ngjit.export.c_memory import Memory
from ngjit.export.emitc import Place, c_type
from ngjit.export.names import INTERNAL_PREFIX
from ngjit.ir.attributes import ROUTINE
from ngjit.ir.operations import (
    blocks,
    body,
    children,
    emit,
    find_symbol,
    function_name,
    integer_attribute,
    new_block,
    symbol,
    users,
    walk,
)
from ngjit.ir.types import integer_type
from ngjit.ir.view import buffer_size, item_bytes

BLOCK_TYPE = f"{INTERNAL_PREFIX}block"
RESERVE_FUNCTION = f"{INTERNAL_PREFIX}reserve"
Values = Sequence[ir.Value]


def c_function_name(op: ir.Operation) -> str:
    return INTERNAL_PREFIX + function_name(op)


def translate(main: ir.Operation, memory: Memory, others: Sequence[ir.Operation] = ()) -> None:
    """Define the functions at the insertion point, each after all that it calls."""
    done: set[str] = set()

    def define(function: ir.Operation) -> None:
        done.add(function_name(function))
        for op in walk(function, "func.call"):
            if op.attributes["callee"].value not in done:
                define(find_symbol(op, op.attributes["callee"].value))
        _Function(function, function == main, memory)

    for function in (*others, main):
        define(function)


def acknowledge_unused(root: ir.Operation) -> None:
    """Cast what is never read to void, so that no C compiler warns of it."""
    for op in walk(root):
        if op.name == "emitc.func":
            with ir.InsertionPoint.at_block_begin(body(op)):
                _acknowledge(body(op).arguments)
        elif len(op.results) and op.name != "emitc.literal":
            with ir.InsertionPoint.after(op):
                _acknowledge(op.results)


def _acknowledge(values: Values) -> None:
    for value in values:
        if not users(value):
            emitc.statement("(void){};", value)


class _Function:
    """Each method translates one kind of operation, and gives the C values of its results.

    The main function returns a status, as does a body that may fail. That body, like one with
    several results, takes a pointer for each.
    """

    def __init__(self, op: ir.Operation, is_main: bool, memory: Memory) -> None:
        self._memory = memory
        self._values: dict[ir.Value, ir.Value] = {}
        signature = op.attributes["function_type"].value
        inputs, results = list(map(c_type, signature.inputs)), list(map(c_type, signature.results))
        has_status = is_main or _may_fail(op)
        has_pointers = has_status or len(results) > 1
        extra = [emitc.pointer(each) for each in results] if has_pointers else []
        if is_main and walk(op, "ng.reserve"):
            extra = [emitc.pointer(emitc.named_type(BLOCK_TYPE))]
        returned = [emitc.named_type("int")] if has_status else [] if has_pointers else results
        block = emitc.function(c_function_name(op), inputs + extra, returned, "static")
        if ROUTINE.is_on(op):  # one that it calls may call it
            with ir.InsertionPoint.at_block_begin(block.owner.operation.block):
                emit("emitc.declare_func", sym_name=symbol(c_function_name(op)))
        self._extra = list(block.arguments)[len(inputs) :]
        with ir.InsertionPoint(block):
            values = self._block(body(op), list(block.arguments)[: len(inputs)])
            if values and has_pointers:
                for pointer, value in zip(self._extra, values, strict=True):
                    Place.item(pointer, emitc.word(0), value.type).store(value)
            success = [emitc.literal("0", returned[0])] if has_status else []
            emit("emitc.return", success if has_pointers else values)

    def _block(self, block: ir.Block, arguments: Values = ()) -> list[ir.Value]:
        """Translate to the insertion point, and give the operands of the terminator."""
        self._values.update(zip(block.arguments, arguments, strict=True))
        *ops, end = children(block)
        for op in ops:
            method: Callable[..., Values] = self._METHODS.get(op.name, _Function._scalar)
            results = method(self, op, *(self._values[each] for each in op.operands))
            self._values.update(zip(op.results, results, strict=True))
        return [self._values[each] for each in end.operands]

    def _scalar(self, op: ir.Operation, *operands: ir.Value) -> Values:
        type_ = c_type(op.results[0].type)
        if op.name == "arith.index_cast" and operands[0].type == type_:
            return operands
        return [emitc.expression(formula(op, type_), operands, type_)]

    def _constant(self, op: ir.Operation) -> Values:
        return [emitc.number(op.attributes["value"].value, c_type(op.result.type))]

    def _poison(self, op: ir.Operation) -> Values:
        return [Place.variable(c_type(op.result.type)).load()]

    def _bitcast(self, op: ir.Operation, value: ir.Value) -> Values:
        return [self._memory.bitcast(value, op.result.type)]

    def _call(self, op: ir.Operation, *arguments: ir.Value) -> Values:
        callee = find_symbol(op, op.attributes["callee"].value)
        name, types = c_function_name(callee), [c_type(each.type) for each in op.results]
        status_types = [emitc.named_type("int")] if _may_fail(callee) else []
        if len(types) <= 1 and not status_types:
            return emitc.call(name, arguments, *types)
        places = list(map(Place.variable, types))
        pointers = [place.address() for place in places]
        for status in emitc.call(name, [*arguments, *pointers], *status_types):
            emitc.statement("if ({}) return {};", status, status)
        return _load_all(places)

    def _for(self, op: ir.Operation, *operands: ir.Value) -> Values:
        bounds, carried = operands[:3], _variables_holding(operands[3:])
        block = new_block(emit("emitc.for", bounds, regions=1), [bounds[0].type])
        with ir.InsertionPoint(block):
            _store_all(carried, self._block(body(op), [*block.arguments, *_load_all(carried)]))
            emit("emitc.yield")
        return _load_all(carried)

    def _if(self, op: ir.Operation, condition: ir.Value) -> Values:
        results = [Place.variable(c_type(each.type)) for each in op.results]
        choice = emit("emitc.if", [condition], regions=2)
        for region, side in enumerate(blocks(op)):
            with ir.InsertionPoint(new_block(choice, region=region)):
                _store_all(results, self._block(side))
                emit("emitc.yield")
        return _load_all(results)

    def _while(self, op: ir.Operation, *initial: ir.Value) -> Values:
        carried = _variables_holding(initial)
        results = [Place.variable(c_type(each.type)) for each in op.results]
        forever, flag = emit("emitc.do", regions=2), integer_type(1)
        with ir.InsertionPoint(new_block(forever)):
            goes_on, *forwarded = self._block(body(op), _load_all(carried))
            _store_all(results, forwarded)
            emitc.statement("if (!{}) break;", goes_on)
            _store_all(carried, self._block(body(op, 1), forwarded))
        with ir.InsertionPoint(new_block(forever, region=1)):
            always = emit("emitc.expression", [], [flag], regions=1)
            emit("emitc.yield", always.results)
        with ir.InsertionPoint(new_block(always)):
            emit("emitc.yield", emit("emitc.constant", [], [flag], value=True).results)
        return _load_all(results)

    def _check(self, op: ir.Operation, holds: ir.Value, *words: ir.Value) -> Values:
        emitc.statement("if (!{}) return {};", holds, emitc.word(integer_attribute(op, "failure")))
        return []

    def _load(self, op: ir.Operation, base: ir.Value, index: ir.Value) -> Values:
        return [self._memory.load(base, index, c_type(op.result.type))]

    def _store(self, op: ir.Operation, value: ir.Value, base: ir.Value, index: ir.Value) -> Values:
        self._memory.store(base, index, value)
        return []

    def _alloca(self, op: ir.Operation) -> Values:
        item, size = c_type(op.result.type.element_type), buffer_size(op.result)
        if self._memory.copies_items:  # aligned for any retyping
            item, size = integer_type(64), -(-size * item_bytes(op.result) // 8)
        return [emitc.cast(emitc.array(item, size), c_type(op.result.type))]

    def _view(self, op: ir.Operation, arena: ir.Value, offset: ir.Value) -> Values:
        return [emitc.expression(emitc.advanced, [arena, offset], c_type(op.result.type))]

    def _retype(self, op: ir.Operation, buffer: ir.Value) -> Values:
        return [emitc.cast(buffer, c_type(op.result.type))]

    def _address(self, op: ir.Operation, buffer: ir.Value) -> Values:
        return [emitc.cast(emitc.cast(buffer, emitc.named_type("uintptr_t")), integer_type(64))]

    def _heap_block(self, op: ir.Operation, pool: ir.Value, address: ir.Value) -> Values:
        return [_pointer_at(address, c_type(op.result.type))]

    def _realloc(self, op: ir.Operation, address: ir.Value, size: ir.Value) -> Values:
        pointer = emitc.pointer(integer_type(8))
        (moved,) = emitc.call("realloc", [_pointer_at(address, pointer), size], pointer)
        return self._address(op, moved)

    def _free(self, op: ir.Operation, address: ir.Value) -> Values:
        return emitc.call("free", [_pointer_at(address, emitc.pointer(integer_type(8)))])

    def _reserve(self, op: ir.Operation, site: ir.Value, items: ir.Value) -> Values:
        arguments = [*self._extra, site, items, emitc.word(item_bytes(op.result))]
        (buffer,) = emitc.call(RESERVE_FUNCTION, arguments, c_type(op.result.type))
        emitc.statement("if (!{}) return {};", buffer, emitc.word(abi.OUT_OF_MEMORY))
        return [buffer]

    _METHODS: ClassVar[dict[str, Callable[..., Values]]] = {
        "arith.constant": _constant,
        "arith.bitcast": _bitcast,
        "ub.poison": _poison,
        "func.call": _call,
        "scf.for": _for,
        "scf.if": _if,
        "scf.while": _while,
        "memref.load": _load,
        "memref.store": _store,
        "memref.alloca": _alloca,
        "memref.view": _view,
        "memref.cast": _retype,
        "memref.extract_aligned_pointer_as_index": _address,
        "ng.retype": _retype,
        "ng.check": _check,
        "ng.reserve": _reserve,
        "ng.block": _heap_block,
        "ng.realloc": _realloc,
        "ng.free": _free,
    }


def _pointer_at(address: ir.Value, type_: ir.Type) -> ir.Value:
    return emitc.cast(emitc.cast(address, emitc.named_type("uintptr_t")), type_)


def _may_fail(function: ir.Operation) -> bool:
    return ROUTINE.is_on(function) or bool(walk(function, "ng.check"))


def _variables_holding(values: Values) -> list[Place]:
    return list(map(Place.holding, values))


def _load_all(places: Sequence[Place]) -> list[ir.Value]:
    return [place.load() for place in places]


def _store_all(places: Sequence[Place], values: Values) -> None:
    for place, value in zip(places, values, strict=True):
        place.store(value)
