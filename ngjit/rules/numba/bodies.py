"""Numba's typed IR of a function, and what it shows of the arrays and lists that are passed."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ngjit.frontend.recording.graph import not_tracing

# The attributes, methods and NumPy functions that may give a view of their first operand.
_VIEWS = (
    *("T", "real", "imag", "reshape", "ravel", "transpose", "view", "swapaxes", "moveaxis"),
    *("asarray", "atleast_1d", "atleast_2d", "atleast_3d", "expand_dims", "broadcast_to"),
    *("flip", "flipud", "fliplr", "rot90", "as_strided", "sliding_window_view"),
)
_VIEWS_IF_LAID_OUT = ("ascontiguousarray", "asfortranarray")
_KINDS = ("itself", "slice", "other")
_LIST_READERS = ("getiter", "getitem", "static_getitem", "exhaust_iter", "binop")


class Body(NamedTuple):
    """A function in SSA form, typed for some arguments."""

    statements: list[Any]
    definitions: dict[str, list[Any]]
    types: dict[str, Any]
    return_type: Any

    def type_of(self, variable: Any) -> Any:
        from numba import types

        return types.unliteral(self.types[variable.name])

    def definition(self, variable: Any) -> Any:
        return self.definitions[variable.name][0]

    def expressions(self) -> Iterator[Any]:
        values = (getattr(each, "value", None) for each in self.statements)
        return (each for each in values if hasattr(each, "op"))


@functools.lru_cache(maxsize=256)
def typed_body(function: Any, arguments: tuple[Any, ...]) -> Body:
    """An overload keeps its IR only as later passes left it, and not at all if it was cached."""
    from numba.core import bytecode, compiler, ir_utils, typed_passes, untyped_passes
    from numba.core.compiler_lock import global_compiler_lock

    flags = function.targetdescr.options.parse_as_flags(compiler.Flags(), function.targetoptions)
    contexts = function.typingctx, function.targetctx
    state = compiler.Compiler(*contexts, None, arguments, None, flags, function.locals).state
    state.func_id = bytecode.FunctionIdentity.from_function(function.py_func)
    passes = compiler.DefaultPassBuilder.define_untyped_pipeline(state)
    passes.add_pass(typed_passes.NopythonTypeInference)
    passes.finalize()
    with not_tracing(), global_compiler_lock:
        untyped_passes.ExtractByteCode().run_pass(state)
        passes.run(state)
    blocks = state.func_ir.blocks
    statements = [each for block in blocks.values() for each in block.body]
    return Body(statements, ir_utils.build_definitions(blocks), state.typemap, state.return_type)


def only_reads_lists(body: Body) -> bool:
    """Is each list that comes from Python only subscripted, measured or iterated over?"""
    from numba import types
    from numba.core import ir

    def reads(statement: Any) -> bool:
        value: Any = statement.value if type(statement) is ir.Assign else None
        if not hasattr(value, "op"):
            return value is not None or type(statement) is ir.Del
        if value.op == "call":
            callee = getattr(body.types[value.func.name], "typing_key", None)
            return callee in (len, sum, min, max, enumerate, zip, sorted)
        return value.op in _LIST_READERS

    def is_given_list(variable: Any) -> bool:
        type_ = body.types.get(variable.name)
        return isinstance(type_, types.List) and bool(type_.reflected)

    return all(reads(each) for each in body.statements if any(map(is_given_list, each.list_vars())))


class Alias(NamedTuple):
    """An argument `itself`, a `slice` of it without steps, or perhaps some `other` view."""

    position: int
    kind: Literal["itself", "slice", "other"]


def returned_alias(body: Body, place: tuple[int, ...]) -> Alias | None:
    """The argument that the array at this place of the result evidently comes from.

    Each run checks the answer, so one that is missed is an error and never a silent copy.
    """
    found = _Aliases(body).returned(place)
    aliases = [each for each in found if each]
    if not aliases:
        return None
    return aliases[0] if len(found) == 1 else min(aliases)._replace(kind="other")


class _Aliases:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._open: set[str] = set()

    def returned(self, place: tuple[int, ...]) -> set[Alias | None]:
        from numba.core import ir

        ends = [each for each in self._body.statements if type(each) is ir.Return]
        return set().union(*(self.of(end.value, place) for end in ends))

    def of(self, value: Any, place: tuple[int, ...] = ()) -> set[Alias | None]:
        """All that the value may be, with None for a new array."""
        from numba.core import ir

        if isinstance(value, ir.Arg):
            return {None if place else Alias(value.index, "itself")}
        if isinstance(value, ir.Var):
            if value.name in self._open:
                return set()
            self._open.add(value.name)
            definitions = self._body.definitions[value.name]
            found = set().union(*(self.of(each, place) for each in definitions))
            self._open.remove(value.name)
            return found
        match getattr(value, "op", None):
            case "cast":
                return self.of(value.value, place)
            case "phi":
                incoming = [each for each in value.incoming_values if isinstance(each, ir.Var)]
                return set().union(*(self.of(each, place) for each in incoming))
            case "inplace_binop":
                return self.of(value.lhs)
            case "build_tuple" if place:
                return self.of(value.items[place[0]], place[1:])
            case "getitem" | "static_getitem":
                return self._subscripted(value, place)
            case "getattr" if value.attr in _VIEWS:
                return self._views(value.value, "other")
            case "getiter" | "iternext" | "pair_first" | "exhaust_iter":  # rows
                return self._views(value.value, "other")
            case "call":
                return self._called(value, place)
        return {None}

    def _views(self, base: Any, kind: Any) -> set[Alias | None]:
        return {
            each and each._replace(kind=max(each.kind, kind, key=_KINDS.index))
            for each in self.of(base)
        }

    def _subscripted(self, subscript: Any, place: tuple[int, ...]) -> set[Alias | None]:
        from numba import types

        if isinstance(self._body.type_of(subscript.value), types.BaseTuple):
            is_static = type(subscript.index) is int
            return self.of(subscript.value, (subscript.index, *place)) if is_static else {None}
        variable = subscript.index if subscript.op == "getitem" else subscript.index_var
        index = self._body.type_of(variable) if variable else types.intp
        entries = list(index) if isinstance(index, types.BaseTuple) else [index]
        if any(isinstance(each, types.Array | types.List) for each in entries):
            return {None}
        is_plain = all(isinstance(each, types.SliceType) and not each.has_step for each in entries)
        return self._views(subscript.value, "slice" if is_plain else "other")

    def _called(self, call: Any, place: tuple[int, ...]) -> set[Alias | None]:
        from numba import types

        callee, given = self._body.types[call.func.name], tuple(map(self._body.type_of, call.args))
        if isinstance(callee, types.BoundFunction):
            return self.of(call.func)
        if isinstance(callee, types.Dispatcher) and given in callee.dispatcher.overloads:
            inner = _Aliases(typed_body(callee.dispatcher, given)).returned(place)
            found = (self._views(call.args[x.position], x.kind) if x else {None} for x in inner)
            return set().union(*found)
        name = getattr(getattr(callee, "typing_key", None), "__name__", "")
        if name in _VIEWS_IF_LAID_OUT and given and isinstance(given[0], types.Array):
            return self.of(call.args[0]) if given[0].layout == name[2].upper() else {None}
        return self._views(call.args[0], "other") if name in _VIEWS and call.args else {None}
