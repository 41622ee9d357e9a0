"""Calling Numba's machine code with no Python in between, for numbers and arrays to numbers.

Numba compiles an adapter that reads the host call's words and calls the overload. The words are
those of each argument in turn, and then those of each number of the result. An array has its
buffer, its offset, its extents and its steps, and a complex number has two words.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ngjit.contract.abi import INTERRUPTED
from ngjit.contract.signature import NativeCall
from ngjit.frontend.recording.graph import not_tracing
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import from_parts, from_word, parts, to_word
from ngjit.ir.index import index_val
from ngjit.ir.types import real_dtype
from ngjit.rules.host.words import Words
from ngjit.trees import leaves, map_leaves


def _is_number(type_: Any) -> bool:
    from numba import types

    return isinstance(type_, types.Number | types.Boolean) and type_ != types.float16


def can_call(overload: Any, given: Sequence[Any]) -> bool:
    """Do the arguments and the result fit words, and convert as they would through Python?"""
    from numba import types

    def converts(source: Any, target: Any) -> bool:
        if not _is_number(source):
            is_array = isinstance(source, types.Array) and isinstance(target, types.Array)
            return is_array or (isinstance(source, types.Omitted) and source == target)
        is_widened = isinstance(source, types.Integer) and target == types.float64
        return is_widened or type(source) is type(target)

    numbers = leaves(_result_types(overload.signature.return_type))
    return all(map(converts, given, overload.signature.args)) and all(
        each is None or _is_number(each) for each in numbers
    )


def _result_types(type_: Any) -> Any:
    """The type as Python's tuples and None, around the types of other values."""
    from numba import types

    if isinstance(type_, types.BaseAnonymousTuple):
        return tuple(map(_result_types, type_))
    return None if type_ == types.none else types.unliteral(type_)


def emit_call(overload: Any, given: Sequence[Any], values: Sequence[Any], name: str) -> Any:
    """The result, with a NumPy scalar for each number. Writeable arrays count as written."""
    from numba import types
    from numba.np.numpy_support import as_dtype

    pairs = zip(values, given, strict=True)
    passed = [as_value(value) for value, type_ in pairs if not isinstance(type_, types.Omitted)]
    written = [each for each in passed if isinstance(each, TracedArray) and each.writeable]
    for array in written:
        array.prepare_write()
    words = Words([array.buffer for array in written])
    slots: list[int] = []
    for value in passed:
        if isinstance(value, TracedArray):
            layout = (value.offset, *value.extents, *value.steps)
            operands = [value.buffer.value, *(index_val(each).value for each in layout)]
        else:
            operands = list(map(to_word, parts(value.number)))
        slots += map(words.add, operands)
    result = map_leaves(
        lambda each: None if each is None else as_dtype(each),
        _result_types(overload.signature.return_type),
    )
    dtypes = [dtype for dtype in leaves(result) if dtype is not None]
    places = [words.add_result() for dtype in dtypes for _ in range(1 + (dtype.kind == "c"))]
    with not_tracing():
        callee = overload.fndesc, overload.library, overload.signature
        adapter = _adapter(*callee, tuple(given), (*slots, *places))
    results = map(words.emit(NativeCall(name, adapter.address, adapter)).get, places)

    def number(dtype: Any) -> TracedScalar | None:
        if dtype is None:
            return None
        bits = itertools.islice(results, 1 + (dtype.kind == "c"))
        return TracedScalar(from_parts([from_word(each, real_dtype(dtype)) for each in bits]))

    return map_leaves(number, result)


@functools.lru_cache(maxsize=256)
def _adapter(
    descriptor: Any, library: Any, signature: Any, given: tuple[Any, ...], slots: tuple[int, ...]
) -> Any:
    from numba import cfunc, types
    from numba.extending import intrinsic

    def generate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        words = _AdapterWords(context, builder, operands[0], iter(slots))
        arguments = list(map(words.read, given, signature.args))
        context.add_linking_libs([library])
        status, result = context.call_internal_no_propagate(
            builder, descriptor, signature, arguments
        )
        with builder.if_else(status.is_error, likely=False) as (failed, returned):
            with failed:  # a host call holds the GIL
                context.call_conv.raise_error(builder, context.get_python_api(builder), status)
            with returned:
                words.write(result, signature.return_type)
        statuses = (context.get_constant(types.int64, each) for each in (INTERRUPTED, 0))
        return builder.select(status.is_error, *statuses)

    run = intrinsic(lambda context, words: (types.int64(words), generate))
    entry = types.int64(types.voidptr, types.voidptr, types.CPointer(types.int64))
    return cfunc(entry)(lambda call, entry, words: run(words))


class _AdapterWords:
    """Emits LLVM IR that takes the words in the order of `slots`."""

    def __init__(self, context: Any, builder: Any, words: Any, slots: Iterator[int]) -> None:
        self.context, self.builder, self.words, self.slots = context, builder, words, slots

    def _next(self, type_: Any) -> Any:
        """A pointer to the next word, as one to a real number in its low end."""
        word = self.builder.gep(self.words, [self.words.type.pointee(next(self.slots))])
        return self.builder.bitcast(word, self.context.get_data_type(type_).as_pointer())

    def _real(self, type_: Any) -> Any:
        return self.context.unpack_value(self.builder, type_, self._next(type_))

    def read(self, given: Any, wanted: Any) -> Any:
        from numba import types

        context, builder = self.context, self.builder
        if isinstance(given, types.Omitted):
            return context.get_dummy_value()
        if isinstance(given, types.Array):
            return self._array(wanted)
        if isinstance(given, types.Complex):
            number = context.make_complex(builder, given)
            number.real, number.imag = (self._real(given.underlying_float) for _ in range(2))
            return context.cast(builder, number._getvalue(), given, wanted)
        return context.cast(builder, self._real(given), given, wanted)

    def _array(self, type_: Any) -> Any:
        from numba import types

        context, builder = self.context, self.builder
        address, offset, *layout = (self._real(types.int64) for _ in range(2 + 2 * type_.ndim))
        array = context.make_array(type_)(context, builder)
        context.populate_array(
            array,
            data=builder.inttoptr(builder.add(address, offset), array.data.type),
            shape=layout[: type_.ndim],
            strides=layout[type_.ndim :],
            itemsize=context.get_abi_sizeof(context.get_data_type(type_.dtype)),
            meminfo=None,
        )
        return array._getvalue()

    def write(self, value: Any, type_: Any) -> None:
        from numba import types

        if isinstance(type_, types.Complex):
            type_ = (type_.underlying_float,) * 2
        if isinstance(type_, tuple | types.BaseTuple):
            for at, each in enumerate(type_):
                self.write(self.builder.extract_value(value, at), each)
        elif type_ != types.none:
            self.context.pack_value(self.builder, type_, value, self._next(type_))
