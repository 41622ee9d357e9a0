"""Calling the process's C functions, with no Python in between.

The compiled code knows a function only by a name. Its address is bound each time that the program
is loaded, so the disk cache holds none.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

from mlir import ir

from ngjit.contract.abi import HOLD_SLOTS
from ngjit.contract.signature import NativeSymbol
from ngjit.frontend.recording.graph import current_graph, user_location
from ngjit.frontend.values.array import TracedArray
from ngjit.ir.dialect import wrap
from ngjit.ir.index import index_val, upper_bound
from ngjit.ir.linear import Index
from ngjit.ir.operations import emit
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64, DType, integer_type, scalar_type

Passed: TypeAlias = "Val | Index | TracedArray"

# In simple operations: the call itself, and a short function.
CALL_COST = 40
# A call that may be longer counts as this. That lets Ctrl-C in after it, and releases the GIL.
MAX_COST = 1 << 22


def bound_address(name: str, address: int, owner: object = None) -> Val:
    """The address, as the program gets it. One name must mean one address in a trace."""
    known = current_graph().symbols.setdefault(name, NativeSymbol(name, address, owner))
    assert known.address == address, name
    return named_address(name)


def named_address(name: str) -> Val:
    with user_location():
        return Val(emit("ng.symbol", [], [integer_type(64)], name=name).result, INT64)


@functools.cache
def _shared_object(path: str | None) -> ctypes.CDLL:
    return ctypes.CDLL(path)


def c_function(name: str, path: str | None = None) -> Val:
    """A function that a shared object exports; without one, libc, libm or CPython."""
    function: Any = _shared_object(path)[name]
    return bound_address(name, ctypes.cast(function, ctypes.c_void_p).value or 0)


def object_address(value: object, name: str) -> Val:
    return bound_address(f"object_{name}", id(value), value)


def hold(owner: Val, slot: int, of_python: bool) -> Val:
    with user_location():
        op = emit("ng.hold", [owner.value], [owner.value.type], slot=slot, of_python=int(of_python))
    return Val(op.result, INT64)


def hold_gil() -> None:
    """Until the next loop that may be long."""
    hold(object_address(None, "None"), HOLD_SLOTS - 1, of_python=True)


def peek(address: Val, offset: Index, dtype: DType) -> Val:
    operands = [address.value, index_val(offset).value]
    return Val(emit("ng.peek", operands, [scalar_type(dtype)]).result, dtype)


def poke(address: Val, offset: Index, number: Val) -> None:
    emit("ng.poke", [address.value, index_val(offset).value, number.value])


def cost_of(items: Index, each: int = CALL_COST) -> int:
    return min(CALL_COST + max(upper_bound(items), 0) * each, MAX_COST)


def call_native(
    function: Val,
    *arguments: Passed | list[Passed],
    returns: DType | None = None,
    writes: Sequence[TracedArray] = (),
    cost: int = CALL_COST,
) -> Any:
    """The function's result as a `Val`, or None. It has the GIL only after `hold_gil`.

    An array becomes a pointer to its first item, and an index an int64. A list becomes a pointer
    to its values, a word each, which also passes a number by reference.
    """
    for array in writes:
        array.prepare_write()
    operands: list[ir.Value] = []
    written = []
    with user_location():
        for argument in arguments:
            for each in argument if isinstance(argument, list) else [argument]:
                if isinstance(each, TracedArray):
                    written += [len(operands)] * any(each is array for array in writes)
                    operands += [each.buffer.value, index_val(each.offset).value]
                else:
                    operands.append((each if isinstance(each, Val) else index_val(each)).value)
        op = emit(
            "ng.native_call",
            [function.value, *map(wrap, operands)],
            [] if returns is None else [scalar_type(returns)],
            packing=[len(each) if isinstance(each, list) else 0 for each in arguments],
            writes=written,
            cost=cost,
        )
    return None if returns is None else Val(op.result, returns)
