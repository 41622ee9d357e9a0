"""Objects that live on the host: a generator or a spline that a host call made, or a DataFrame."""

from __future__ import annotations

import inspect
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from mlir import ir

from ngjit.contract.signature import ObjectAt, ParameterObject, Rebuilt, Result, Source
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.foreign import Member, enter, leave
from ngjit.frontend.outside.input_arrays import possible_buffers
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.reach import is_array_like
from ngjit.frontend.recording.graph import current_graph, escaped_error, not_tracing
from ngjit.frontend.recording.registry import (
    FUNCTIONS,
    HOST_OBJECT,
    ITERATE,
    NO_RULE,
    apply_rule,
    rule,
)
from ngjit.frontend.values.array import Buffer, TracedArray
from ngjit.frontend.values.traced import HostObject, Traced
from ngjit.frontend.values.variant import on_each_arm
from ngjit.ir.operations import body
from ngjit.ir.types import integer_type
from ngjit.ir.view import load
from ngjit.quiet import warnings_ignored
from ngjit.rules.common.snapshots import Snapshot
from ngjit.rules.host.catalog import GENERATOR_TYPES
from ngjit.rules.host.cells import keep_in, new_cell
from ngjit.rules.host.loans import is_outermost, note_iteration, note_view

_MAKE_IT_OUTSIDE = "Make it outside, and pass it as an argument."
_CONSTANTS = (int, float, str, range, type(None))
_ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("and", "or", "xor", "lshift", "rshift"),
)
_OTHER_OPERATORS = ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert", "getitem")
_METHODS = ("call", "setitem", "delitem")
_REFUSED = ("len", "str", "format", "array", "reduce_ex")
# Rules take an instance of one of these apart, so a stand-in must not pass for one.
_TAKEN_APART = (np.ndarray, np.generic, list, tuple, dict, str, bytes, int, float)


class Operator(Member):
    """Python's operator, under the name of the method that it leads to."""

    def __init__(self, type_: type, name: str, function: Callable[..., Any]) -> None:
        super().__init__(type_, name, True)
        self.function = function

    def __call__(self, /, *operands: Any, **kwargs: Any) -> Any:
        return self.function(*operands)


class MadeObject(HostObject):
    """Stands for an object like `model`, made from `arguments` or found at `source`.

    A cell holds a made object. A generator's usual draws are compiled.
    """

    cell_: Buffer
    source_: Source | None
    _owners: list[weakref.ref[MadeObject]]  # those that it may be a part or a view of
    is_outside_: bool  # could the caller see a change to it?
    is_labelled_: bool  # is it, or does it come from, an array-like object?
    is_settled_: bool  # was it there before every loop, with memory of its own?
    is_of_constants_: bool
    _snapshot: Snapshot
    _uses: list[None]  # one for each time that its address was taken
    _is_own: bool  # does it share memory with nothing that it was made from?

    def __init__(
        self,
        model: Any,
        arguments: Sequence[Any] = (),
        shared: Sequence[Any] = (),
        source: Source | None = None,
    ) -> None:
        """`shared` are the arguments whose memory it shares."""
        parents = [each for each in shared if type(each) is MadeObject]
        arrays = [each for each in shared if isinstance(each, TracedArray)]
        buffers = [each.buffer for each in arrays]
        buffers += [buffer for each in parents for buffer in each._snapshot.buffers]
        copied = [each.buffer for each in arrays if not current_inputs().origin(each)]
        refusal = UnsupportedError(
            f"This {type(model).__name__} is used after an array that it was made from has been "
            "written. It may or may not share that array's memory.",
            "Make it from a copy, or make it again.",
        )
        holders = [each for each in shared if not isinstance(each, TracedArray)]
        vars(self).update(
            model_=model,
            source_=source,
            cell_=None if source else new_cell(),
            shared_=copied + [buffer for each in parents for buffer in each.shared_],
            _owners=[each for x in parents for each in (weakref.ref(x), *x._owners)],
            is_outside_=bool(source) or any(getattr(x, "is_outside_", True) for x in holders),
            is_labelled_=is_array_like(type(model)) or any(map(is_labelled, arguments)),
            is_settled_=bool(source) or (is_outermost() and not buffers),
            is_of_constants_=not source
            and all(isinstance(x, _CONSTANTS) and not isinstance(x, Traced) for x in arguments),
            _snapshot=Snapshot(buffers, lambda: refusal),
            _graph=current_graph(),
            _uses=[],
            _is_own=not (source or shared),
        )
        if self.is_labelled_ and not source:
            note_view(self, self.cell_)

    if not TYPE_CHECKING:
        __class__ = property(
            lambda self: MadeObject if isinstance(self.model_, _TAKEN_APART) else type(self.model_)
        )
    __array_ufunc__ = None  # so that a NumPy number's operators defer to this object's
    __hash__ = object.__hash__
    __enter__, __exit__ = enter, leave

    def address_(self) -> ir.Value:
        if vars(self)["_graph"] is not current_graph():
            raise escaped_error()
        self._snapshot.use()
        self._uses.append(None)
        return address_of(self.source_) if self.source_ else load(self.cell_.value, 0)

    @property
    def is_unused_(self) -> bool:
        """Is it the only way to its memory, so far?"""
        return self._is_own and not (self._uses or self.is_outside_)

    def watch_(self) -> Callable[[], bool]:
        """A test that it has been dropped with no further use, as a temporary is."""
        alive, uses, count = weakref.ref(self), self._uses, len(self._uses)
        return lambda: alive() is None and len(uses) == count

    def numbers_(self) -> TracedArray | None:
        model = self.model_
        is_column = type(model).__module__.startswith("pandas") and getattr(model, "ndim", 0) == 1
        dtype = getattr(model, "dtype", None)
        if not (is_column and isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
            return None
        items: TracedArray = FUNCTIONS[NO_RULE](np.array, self)
        note_iteration(items.buffer)
        return items

    def result_(self) -> Result:
        self.address_()
        inputs = current_inputs().arrays.members
        if any(each in inputs for buffer in self.shared_ for each in possible_buffers(buffer)):
            raise UnsupportedError(
                f"This {type(self.model_).__name__} would leave the function sharing memory with "
                "an array from outside.",
                "Make it from a copy.",
            )
        return Rebuilt(operator.itemgetter(0), (ParameterObject(self.cell_.value.arg_number),))

    def change_(self, copies: dict[int, Any]) -> None:
        """A host call changes it. `copies` has the models as they are afterwards, by identity."""
        if self._snapshot.buffers:
            raise UnsupportedError(
                f"This changes a {type(self.model_).__name__} that shares memory with an array.",
                "Make it from a copy.",
            )
        for each in (x for x in (self, *map(operator.call, self._owners)) if x is not None):
            vars(each)["model_"] = copies.get(id(each.model_), each.model_)

    @property
    def can_merge_(self) -> bool:
        return is_array_like(type(self.model_)) and not self._snapshot.buffers

    def handed_over_(self) -> ir.Value:
        """Its own cell may be filled again before the next path has taken it, so another waits."""
        address = self.address_()
        keep_in(new_cell(), address)
        return address

    def like_(self, address: ir.Value) -> MadeObject:
        merged = MadeObject(self.model_)
        vars(merged).update(is_outside_=True, is_of_constants_=False)
        keep_in(merged.cell_, address)
        return merged

    def truth_(self) -> Any:
        has_truth = any(hasattr(type(self.model_), name) for name in ("__bool__", "__len__"))
        return FUNCTIONS[NO_RULE](bool, self) if has_truth else True

    def __getattr__(self, name: str) -> Any:
        with warnings_ignored(), not_tracing():
            is_public = not name.startswith("_") or name == "__contains__"
            is_found = is_public and any(hasattr(x, name) for x in (type(self.model_), self.model_))
        if not is_found:
            raise AttributeError(f"{type(self.model_).__name__!r} object has no attribute {name!r}")
        return _member(self, name)

    def __bool__(self) -> bool:
        return bool(self.truth_())

    def __setattr__(self, name: str, value: Any) -> None:
        _on_host(Member(type(self.model_), "__setattr__", True), self, name, value)

    def __iter__(self) -> Iterator[Any]:
        if not isinstance(self.model_, tuple):
            items: Iterator[Any] = FUNCTIONS[ITERATE](self)
            return items
        return (_member(self, "__getitem__")(at) for at in range(len(self.model_)))


@rule(HOST_OBJECT)
def outside_object(value: Any, source: Source) -> MadeObject:
    return MadeObject(value, source=source)


def is_labelled(value: Any) -> bool:
    return type(value) is MadeObject and value.is_labelled_


def address_of(source: Source) -> ir.Value:
    """The word of the object that each call finds at `source`."""
    graph, parameter = current_graph(), ObjectAt(source)
    if parameter in graph.parameters:
        return body(graph.main).arguments[graph.parameters.index(parameter)]
    return graph.add_parameter(parameter, integer_type(64))


def _on_host(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return on_each_arm(apply_rule, function, *args, **kwargs)


def _member(made: MadeObject, name: str) -> Any:
    """An attribute's value, or a bound method."""
    type_ = type(made.model_)
    member = getattr(type_, name, None)
    is_method = callable(member) and not inspect.isclass(member)
    if not isinstance(made.model_, GENERATOR_TYPES):
        function: Any = Member(type_, name, is_method)
    elif is_method:
        function = member
    else:
        raise UnsupportedError(
            f"{type_.__name__}.{name} is not supported on a generator that is made inside the "
            "compiled function.",
            _MAKE_IT_OUTSIDE,
        )
    if is_method:
        return lambda *args, **kwargs: _on_host(function, made, *args, **kwargs)
    return apply_rule(function, made)


def _refuse(made: MadeObject, *operands: Any, **keywords: Any) -> NoReturn:
    raise UnsupportedError(
        f"This {type(made.model_).__name__} exists only when the function runs. It can be called, "
        "computed with, asked for attributes and returned, but not converted in this way.",
        "Take the arrays and numbers that you need out of it, with its own methods.",
    )


def _method(name: str) -> Callable[..., Any]:
    def special(made: MadeObject, /, *args: Any, **kwargs: Any) -> Any:
        if not any(name in vars(base) for base in type(made.model_).__mro__):
            raise TypeError(f"{type(made.model_).__name__!r} object has no {name}")
        return _member(made, name)(*args, **kwargs)

    return special


def _operator(name: str, function: Any, is_reflected: bool = False) -> Callable[..., Any]:
    applied = (lambda right, left: function(left, right)) if is_reflected else function
    return lambda made, *others: _on_host(Operator(type(made.model_), name, applied), made, *others)


for _name in _METHODS:
    setattr(MadeObject, f"__{_name}__", _method(f"__{_name}__"))
for _name in (*_OTHER_OPERATORS, *_ARITHMETIC, *(f"i{each}" for each in _ARITHMETIC)):
    _name = f"__{_name}__"
    setattr(MadeObject, _name, _operator(_name, getattr(operator, _name)))
for _name in _ARITHMETIC:
    _function = getattr(operator, f"__{_name}__")
    setattr(MadeObject, f"__r{_name}__", _operator(f"__r{_name}__", _function, is_reflected=True))
for _name in _REFUSED:
    setattr(MadeObject, f"__{_name}__", _refuse)
