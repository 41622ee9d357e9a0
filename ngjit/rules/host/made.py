"""Objects that a host call makes at every run: generators, interpolators, sparse matrices."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from mlir import ir

from ngjit.contract.signature import ParameterObject, Rebuilt, Result
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.foreign import Member, enter, leave
from ngjit.frontend.recording.graph import current_graph, escaped_error
from ngjit.frontend.recording.registry import FUNCTIONS, ITERATE, apply_rule
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.traced import RunTimeObject, Traced
from ngjit.ir.view import load
from ngjit.rules.common.snapshots import Snapshot
from ngjit.rules.host.catalog import GENERATOR_TYPES
from ngjit.rules.host.cells import new_cell

_MAKE_IT_OUTSIDE = "Make it outside, and pass it as an argument."
_CONSTANTS = (int, float, str, range, type(None))
_FORWARDED = (
    *("call", "getitem", "setitem", "neg", "abs", "matmul", "truediv", "pow"),
    *("add", "radd", "sub", "rsub", "mul", "rmul", "lt", "le", "gt", "ge"),
    *("rmatmul", "rtruediv", "iadd", "isub", "imul", "itruediv"),
)
_REFUSED = ("len", "eq", "ne", "str", "format", "array", "setattr", "reduce_ex")


class MadeObject(RunTimeObject):
    """Stands for an object like `model`, made from `arguments`. Each use of it is a host call.

    A cell holds the object. A generator's usual draws are compiled.
    """

    model_: Any
    cell_: Buffer
    is_of_constants_: bool
    _snapshot: Snapshot

    def __init__(self, model: Any, arguments: Sequence[Any]) -> None:
        sources: list[Buffer] = []
        for each in () if isinstance(model, GENERATOR_TYPES) else arguments:
            sources += [each.buffer] if isinstance(each, TracedArray) else []
            sources += each._snapshot.buffers if type(each) is MadeObject else []
        name = type(model).__name__
        snapshot = Snapshot(
            sources,
            lambda: UnsupportedError(
                f"This {name} is used after an array that it was made from has been written. "
                "It may or may not share that array's memory.",
                "Make it from a copy, or make it again.",
            ),
        )
        cell, graph = new_cell(), current_graph()
        vars(self).update(model_=model, cell_=cell, _snapshot=snapshot, _graph=graph)
        vars(self)["is_of_constants_"] = all(
            isinstance(each, _CONSTANTS) and not isinstance(each, Traced) for each in arguments
        )

    if not TYPE_CHECKING:
        __class__ = property(lambda self: type(self.model_))
    __array_ufunc__ = None  # so that a traced number's operators defer to this object's
    __hash__ = object.__hash__
    __enter__, __exit__ = enter, leave

    def address_(self) -> ir.Value:
        if vars(self)["_graph"] is not current_graph():
            raise escaped_error()
        self._snapshot.use()
        return load(self.cell_.value, 0)

    def result_(self) -> Result:
        self.address_()
        if self._snapshot.buffers:  # it was made from copies, where Python's might share memory
            _refuse(self)
        return Rebuilt(operator.itemgetter(0), (ParameterObject(self.cell_.value.arg_number),))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.model_, name):
            raise AttributeError(f"{type(self.model_).__name__!r} object has no attribute {name!r}")
        return _member(self, name)

    def __bool__(self) -> bool:
        if hasattr(self.model_, "__bool__") or hasattr(self.model_, "__len__"):
            _refuse(self)
        return True

    def __iter__(self) -> Iterator[Any]:
        if not isinstance(self.model_, tuple):
            items: Iterator[Any] = FUNCTIONS[ITERATE](self)
            return items
        return (_member(self, "__getitem__")(at) for at in range(len(self.model_)))


def _member(made: MadeObject, name: str) -> Any:
    """An attribute's value, or a bound method."""
    type_ = type(made.model_)
    is_method = callable(getattr(type_, name, None))
    if not isinstance(made.model_, GENERATOR_TYPES):
        function: Any = Member(type_, name, is_method)
    elif is_method:
        function = getattr(type_, name)
    else:
        raise UnsupportedError(
            f"{type_.__name__}.{name} is not supported on a generator that is made inside the "
            "compiled function.",
            _MAKE_IT_OUTSIDE,
        )
    if is_method:
        return lambda *args, **kwargs: apply_rule(function, made, *args, **kwargs)
    return apply_rule(function, made)


def _refuse(made: MadeObject, *operands: Any, **keywords: Any) -> NoReturn:
    raise UnsupportedError(
        f"This {type(made.model_).__name__} was made in the compiled function. It can be called, "
        "computed with and asked for attributes, but not tested, converted, returned or stored.",
        _MAKE_IT_OUTSIDE,
    )


def _forwarding(name: str) -> Callable[..., Any]:
    def special(made: MadeObject, /, *args: Any, **kwargs: Any) -> Any:
        type_ = type(made.model_)
        if any(name in vars(base) for base in type_.__mro__):
            return _member(made, name)(*args, **kwargs)
        if name in ("__call__", "__getitem__", "__setitem__", "__neg__", "__abs__"):
            raise TypeError(f"{type_.__name__!r} object has no {name}")
        return NotImplemented

    return special


for _name in _FORWARDED:
    setattr(MadeObject, f"__{_name}__", _forwarding(f"__{_name}__"))
for _name in _REFUSED:
    setattr(MadeObject, f"__{_name}__", _refuse)
