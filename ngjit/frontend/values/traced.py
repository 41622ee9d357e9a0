"""What traced arrays and scalars share: every Python and NumPy protocol leads to a rule."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.creations import promoting
from ngjit.frontend.recording.graph import current_graph, escaped_error, is_tracing
from ngjit.frontend.recording.registry import (
    ANY_UFUNC,
    FUNCTIONS,
    METHODS,
    NO_RULE,
    PROPERTIES,
    apply_rule,
)
from ngjit.frontend.values.container import holds_container, with_arrays
from ngjit.frontend.values.variant import Variant, on_each_arm, possible_values, variants_in
from ngjit.frontend.values.variant_sequences import (
    has_many_variants,
    holds_only_numbers,
    on_each_dtype,
    with_items_as,
)
from ngjit.ir.linear import Index
from ngjit.ir.types import DType, is_compound
from ngjit.trees import map_leaves


def _operate(function: Any, *operands: Any) -> Any:
    if holds_container(operands):
        own = next(each for each in operands if isinstance(each, Traced))
        if not isinstance(own, np.ndarray) and (
            function is operator.mul or not isinstance(own, np.generic)
        ):
            return NotImplemented  # this is no operation on arrays, so the container has its turn
    if function is operator.mul and list in map(type, operands):
        with promoting(*operands):
            return on_each_dtype(apply_rule, function, *with_arrays(operands))
    return on_each_dtype(apply_rule, function, *with_arrays(operands))


def _forward(function: Any) -> Callable[..., Any]:
    return lambda *operands: _operate(function, *operands)


def _reflect(function: Any) -> Callable[..., Any]:
    return lambda right, left: _operate(function, left, right)


def _operators(name: str) -> tuple[Callable[..., Any], ...]:
    """The forward, reflected and in-place methods of an operator."""
    function = getattr(operator, f"__{name}__")
    return _forward(function), _reflect(function), _forward(getattr(operator, f"__i{name}__"))


def _with_plain_integers(key: Any) -> Any:
    """A subscript does the same with any integer type, so such arms need not be traced apart."""

    def plain(leaf: Any) -> Any:
        kinds = (each.__class__ for each in possible_values(leaf))
        is_integer = all(kind is int or issubclass(kind, np.signedinteger) for kind in kinds)
        return on_each_arm(_as_int, leaf) if type(leaf) is Variant and is_integer else leaf

    key = with_arrays(key, is_index=True)
    return map_leaves(plain, key) if any(True for _ in variants_in(key)) else key


def is_flat_iterator(value: Any) -> bool:
    """Does it stand for `ndarray.flat`? Its `array_()` is then what NumPy takes it for."""
    return getattr(type(value), "stands_for", None) is np.flatiter


def _data(value: Any) -> Any:
    """In a subscript, NumPy reads an object such as a Series as a plain array."""
    if is_flat_iterator(value):
        return value.array_()
    if type(value) is tuple and any(isinstance(each, HostObject) for each in value):
        return tuple(map(_data, value))
    return FUNCTIONS[NO_RULE](np.asarray, value) if isinstance(value, HostObject) else value


def call_method(owner: Traced, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if any(isinstance(each, HostObject) for each in (*args, *kwargs.values())):
        return FUNCTIONS[NO_RULE](getattr(owner.real_type, name), owner, *args, **kwargs)
    on_each: Any = on_each_arm if name == "choose" else on_each_dtype
    return on_each(METHODS[name], owner, *args, **kwargs)


def _as_int(integer: Any) -> Any:
    return apply_rule(int, integer) if isinstance(integer, Traced) else int(integer)


class RunTimeObject:
    """Stands for a Python object, no array or number, that exists only when the program runs."""

    def result_(self) -> Any:
        """The `Result` by which it leaves the call."""
        raise NotImplementedError


class HostObject(RunTimeObject):
    """Stands for a library's object, such as a DataFrame. Each use of it is a host call."""

    model_: Any  # one of the same type, to try those calls on
    shared_: Sequence[Any]  # buffers that it has copies of, and would share without the decorator

    def __getattr__(self, name: str) -> Any:
        raise NotImplementedError

    @property
    def can_merge_(self) -> bool:
        """May loops and branches pass it on by its address, with the next two methods?"""
        raise NotImplementedError

    def handed_over_(self) -> Any:
        raise NotImplementedError

    def like_(self, address: Any) -> HostObject:
        raise NotImplementedError

    def truth_(self) -> Any:
        raise NotImplementedError

    def numbers_(self) -> Any:
        """If a loop over it gives Python numbers, as one over a Series does, an array of them."""
        raise NotImplementedError


class Traced:
    """Test for this with `isinstance`; against NumPy's classes, it answers as the real thing."""

    dtype: DType
    extents: tuple[Index, ...]

    def __init__(self) -> None:
        self._graph = current_graph()

    @property
    def is_live(self) -> bool:
        return is_tracing() and self._graph is current_graph()

    def ensure_live(self) -> None:
        if self._graph is not current_graph():
            raise escaped_error()

    @property
    def real_type(self) -> type:
        """The type that this value has without the decorator."""
        raise NotImplementedError

    if not TYPE_CHECKING:
        __class__ = property(lambda self: self.real_type)

    @property
    def ndim(self) -> int:
        return len(self.extents)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def __getattr__(self, name: str) -> Any:
        is_private = name.startswith("_") and name not in METHODS
        if is_private or not hasattr(self.real_type, name):
            raise AttributeError(f"{self.real_type.__name__!r} object has no attribute {name!r}")
        if name in PROPERTIES:
            return PROPERTIES[name](self)
        if name in METHODS:
            return functools.partial(call_method, self, name)
        member = getattr(self.real_type, name)
        if callable(member):
            return functools.partial(on_each_dtype, apply_rule, member, self)
        raise UnsupportedError(f"{self.real_type.__name__}.{name} is not supported.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return on_each_dtype(FUNCTIONS[ANY_UFUNC], ufunc, method, *with_arrays(inputs), **keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return on_each_arm(apply_rule, function, *arguments, **keywords)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        self.ensure_live()
        raise UnsupportedError(
            "Code that ngjit cannot see into asked for the values of an array.",
            "Wrap that call in ngjit.ops.host_call, or move it out of the compiled function.",
        )

    def __getitem__(self, key: Any) -> Any:
        return on_each_arm(apply_rule, operator.getitem, self, _with_plain_integers(_data(key)))

    def __setitem__(self, key: Any, value: Any) -> None:
        value = value if is_compound(self.dtype) else with_arrays(value)  # it takes the dtype
        if has_many_variants(value) and holds_only_numbers(value):
            value = with_items_as(value, self.dtype)
        key = _with_plain_integers(_data(key))
        on_each_arm(apply_rule, operator.setitem, self, key, _data(value))

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy(order="K") if self.real_type is np.ndarray else self

    __deepcopy__ = __copy__
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv")
    __mod__, __rmod__, __imod__ = _operators("mod")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __lshift__, __rlshift__, __ilshift__ = _operators("lshift")
    __rshift__, __rrshift__, __irshift__ = _operators("rshift")
    __and__, __rand__, __iand__ = _operators("and")
    __or__, __ror__, __ior__ = _operators("or")
    __xor__, __rxor__, __ixor__ = _operators("xor")
    __divmod__, __rdivmod__ = _forward(divmod), _reflect(divmod)
    __lt__, __le__ = _forward(operator.lt), _forward(operator.le)
    __gt__, __ge__ = _forward(operator.gt), _forward(operator.ge)
    __eq__, __ne__ = _forward(operator.eq), _forward(operator.ne)
    __neg__, __pos__ = _forward(operator.neg), _forward(operator.pos)
    __abs__, __invert__ = _forward(abs), _forward(operator.invert)
    __round__ = _forward(round)
