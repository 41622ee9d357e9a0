"""Remembering the items of small arrays that are made of constants.

Programs work out shapes and axes with arrays, as in `np.array(a.shape) // 2`, and tracing needs
those as numbers. So NumPy repeats each call whose operands are all known, and an integer that is
read from the result is a constant. The arrays are compiled all the same, as they may be written.
Where sizes vary, it is noted instead which of them would make such an integer a constant.
"""

from __future__ import annotations

import functools
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.outside.effects import is_impure
from ngjit.frontend.outside.purity import is_pure
from ngjit.frontend.recording.constants import sizes_behind
from ngjit.frontend.recording.graph import Graph, current_graph
from ngjit.frontend.recording.registry import ANY_UFUNC, FUNCTIONS, METHODS, NO_RULE
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.casts import parts
from ngjit.ir.linear import Index, dot
from ngjit.ir.scalar import Val
from ngjit.ir.types import dtype_of
from ngjit.ir.view import buffer_size
from ngjit.quiet import warnings_ignored
from ngjit.rules.host.catalog import is_library_function
from ngjit.trees import leaves, map_leaves

MAX_ITEMS = 64  # the most axes that an array can have
_UNDEFINED_ITEMS = (np.empty, np.empty_like, np.ndarray)
_PLAIN = (int, float, complex, str, np.generic, np.dtype, range, type, type(None), type(...))


class _UnknownError(Exception):
    pass


class _Memory:
    """The bytes of known buffers. Inside a loop, a write further down could make them stale, so
    each is known only in the block that filled it."""

    def __init__(self, graph: Graph) -> None:
        self.contents: dict[Buffer, tuple[ir.Block, bytearray]] = {}
        self.sizes: dict[Buffer, list[Index]] = {}  # for those that only varying sizes keep unknown
        self.is_in_rule = False
        graph.write_watchers.append(self._forget)

    def _forget(self, written: Buffer) -> None:
        self.contents.pop(written, None)
        if written.may_be:
            self.contents.clear()

    def real_value(self, leaf: Any) -> Any:
        if isinstance(leaf, TracedArray):
            block, data = self.contents.get(leaf.buffer, (None, None))
            if data and block == ir.InsertionPoint.current.block and _is_small(leaf):
                return _over(bytearray(data), leaf)
        elif isinstance(leaf, TracedScalar):
            if all(part.known is not None for part in parts(leaf.number)):
                return leaf.constant("This number")
        elif (
            isinstance(leaf, _PLAIN)
            or (type(leaf) is np.ndarray and leaf.size <= MAX_ITEMS)
            or type(leaf) in (np.ufunc, type(np.sort))
        ):
            return leaf
        raise _UnknownError

    def note_sizes(self, operands: list[Any], results: list[Any]) -> None:
        """If the operands come from sizes alone, then so do the results."""
        found = sizes_behind(part.value for each in operands for part in _parts_of(each))
        buffers = [each.buffer for each in operands if isinstance(each, TracedArray)]
        if found is None or not all(x in self.sizes or x in self.contents for x in buffers):
            return
        found = list({*found, *(size for each in buffers for size in self.sizes.get(each, ()))})
        for result in results if found else ():
            if isinstance(result, TracedArray):
                self.sizes[result.buffer] = found
            current_graph().sizes.derived |= {part.value: found for part in _parts_of(result)}

    def learn(self, traced: Any, real: Any) -> Any:
        """Note what a part of a result holds, and give the part."""
        if isinstance(traced, TracedScalar):
            return real if traced.dtype.kind in "biu" and type(real) is traced.real_type else traced
        base = traced.buffer.value
        size = buffer_size(base) * dtype_of(base.type).itemsize
        # Only an array that has each item of its buffer once tells all that the buffer holds.
        is_whole = size == traced.size * traced.itemsize and _has_no_repeats(traced)
        if is_whole and traced.buffer not in self.contents:
            _over(data := bytearray(size), traced)[...] = real
            self.contents[traced.buffer] = ir.InsertionPoint.current.block, data
        return traced


_memories: weakref.WeakKeyDictionary[Graph, _Memory] = weakref.WeakKeyDictionary()


def _memory() -> _Memory:
    graph = current_graph()
    return _memories.get(graph) or _memories.setdefault(graph, _Memory(graph))


def may_be_known(array: TracedArray) -> bool:
    return array.buffer in _memory().contents


def if_known(value: Any) -> Any:
    """A real array in place of a traced one whose items are known; otherwise the value itself."""
    try:
        return _memory().real_value(value)
    except _UnknownError:
        return value


def _parts_of(leaf: Any) -> tuple[Val, ...]:
    return tuple(parts(leaf.number)) if isinstance(leaf, TracedScalar) else ()


def _over(data: bytearray, array: Any) -> np.ndarray[Any, Any]:
    return np.ndarray(array.extents, array.dtype, data, array.offset, array.steps)


def _has_no_repeats(array: Any) -> bool:
    offsets = {dot(position, array.steps) for position in np.ndindex(array.extents)}
    return bool(len(offsets) == array.size)


def _is_small(value: Any) -> bool:
    if not isinstance(value, TracedArray):
        return isinstance(value, TracedScalar)
    is_constant = all(isinstance(n, int) for n in (value.offset, *value.extents, *value.steps))
    return is_constant and 0 < value.size <= MAX_ITEMS


def _remembering(implementation: Any, plain_form: Callable[[], Any]) -> Callable[..., Any]:
    """The rule, followed by its plain form on real values if they are known."""

    @functools.wraps(implementation)
    def apply(*args: Any, **kwargs: Any) -> Any:
        memory = _memory()
        if memory.is_in_rule:  # rules count on traced results from each other
            return implementation(*args, **kwargs)
        memory.is_in_rule = True
        try:
            result = implementation(*args, **kwargs)
        finally:
            memory.is_in_rule = False
        found = leaves(result)
        has_arrays = any(isinstance(each, TracedArray) for each in (*found, *args))
        if current_graph().sizes and all(map(_is_small, found)):
            operands = leaves((args, kwargs))
            if has_arrays or any(isinstance(each, tuple | list) for each in args):
                memory.note_sizes(operands, found)
        if not (has_arrays and all(map(_is_small, found))) or (plain := plain_form()) is None:
            return result
        if current_graph().scalar_operator:  # which would never see two real numbers
            return result
        try:
            args, kwargs = map_leaves(memory.real_value, (args, kwargs))
            with warnings_ignored():
                real = iter(leaves(plain(*args, **kwargs)))
        except Exception:  # not known; or an error, which the compiled code will raise
            return result
        return map_leaves(lambda traced: memory.learn(traced, next(real)), result)

    return apply


def _call_method(name: str, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def _call_if_pure(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (is_pure(function, kwargs) and is_library_function(function)):
        raise _UnknownError
    return function(*args, **kwargs)


def _plain_method(name: str) -> Any:
    return functools.partial(_call_method, name)


@functools.cache
def _plain_form(key: Any) -> Any:
    """What the rule under this key stands for, if NumPy can repeat it."""
    if key == ANY_UFUNC:
        return lambda ufunc, method, *args, **kwargs: _call_method(method, ufunc, *args, **kwargs)
    if key == NO_RULE:
        return _call_if_pure
    is_operator = key in (abs, min, max, sum) or key in vars(operator).values()
    is_repeatable = is_library_function(key) and not is_impure(key) and key not in _UNDEFINED_ITEMS
    return key if is_operator or is_repeatable else None


def remember_in_all_rules() -> None:
    for key, implementation in FUNCTIONS.items():
        FUNCTIONS[key] = _remembering(implementation, functools.partial(_plain_form, key))
    for name, implementation in METHODS.items():
        METHODS[name] = _remembering(implementation, functools.partial(_plain_method, name))
