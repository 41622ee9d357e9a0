"""`Variant`: a value whose type depends on the path taken, as a tagged union.

After `v = x[i] if x[i] < 100 else 100`, `v` is either an item of `x` or the Python int. It has an
arm for each, and a run-time flag that says which is real. Every use is traced once for each arm,
and so does what Python does for that type. `control.variants` merges the outcomes again.
"""

from __future__ import annotations

import copy
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn

import numpy as np
from mlir import ir

from ngjit.errors import Reason, UnsupportedError
from ngjit.frontend.recording.constants import NeedsConstant
from ngjit.frontend.recording.graph import current_graph, escaped_error
from ngjit.ir.logic.flags import outcomes_here, truth_given
from ngjit.ir.scalar import Val

# A use with several variants among its operands is traced for each combination of their arms.
MAX_COMBINATIONS = 64
_MAX_DEPTH = 8  # of the containers in which operands are looked for


class Arm(NamedTuple):
    flag: Val
    value: Any
    known: Mapping[ir.Value, Any] = MappingProxyType({})
    """What the other arms' numbers are while this arm, a constant, is the real one."""


class Splitter(NamedTuple):
    """How variants are traced. The tracer supplies this, from `control`."""

    split: Callable[[Sequence[Arm], Callable[[Any], Any], Any], Any]
    """`use(value)` for whichever arm is real, given all that the use can reach."""
    either: Callable[[Val, Any, Any], Any]
    """One of two values that are already computed."""


def _forward(function: Any) -> Callable[..., Any]:
    return lambda *operands: on_each_arm(function, *operands)


def _operators(name: str) -> tuple[Callable[..., Any], ...]:
    """The forward, reflected and in-place methods of an operator."""
    function, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    return _forward(function), lambda b, a: on_each_arm(function, a, b), _forward(in_place)


def _for_python(function: Any) -> Callable[..., Any]:
    """A protocol whose answer Python wants at once, so all arms must give the same type."""
    return lambda *operands: function(of_one_type(on_each_arm(function, *operands)))


class Variant:
    """Exactly one arm's flag is true. The other arms hold garbage, which no use lets out."""

    def __init__(self, arms: Sequence[Arm]) -> None:
        self._arms, self._graph = tuple(arms), current_graph()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return on_each_arm(getattr(ufunc, method), *inputs, **keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return on_each_arm(function, *arguments, **keywords)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise needs_one_type(arms_of(self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return on_each_arm(getattr, self, name)

    def __iter__(self) -> Iterator[Any]:
        items: tuple[Any, ...] = of_one_type(on_each_arm(tuple, self))
        return iter(items)

    def __len__(self) -> int:
        return operator.index(on_each_arm(len, self))

    def __hash__(self) -> int:
        return operator.index(on_each_arm(hash, self))

    def __format__(self, specification: str) -> str:
        return str(on_each_arm(format, self, specification))

    def __repr__(self) -> str:
        return str(on_each_arm(repr, self))

    def __copy__(self, memo: Any = None) -> Any:
        return on_each_arm(copy.deepcopy if memo is not None else copy.copy, self)

    __deepcopy__ = __copy__
    __bool__, __index__, __str__ = map(_for_python, (bool, operator.index, str))
    __int__, __float__, __complex__ = map(_for_python, (int, float, complex))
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
    __divmod__, __rdivmod__ = _forward(divmod), _forward(lambda b, a: divmod(a, b))
    __lt__, __le__, __eq__ = map(_forward, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_forward, (operator.gt, operator.ge, operator.ne))
    __neg__, __pos__, __invert__ = map(_forward, (operator.neg, operator.pos, operator.invert))
    __abs__, __round__, __contains__ = map(_forward, (abs, round, operator.contains))
    __getitem__, __setitem__ = map(_forward, (operator.getitem, operator.setitem))
    __call__ = _forward(operator.call)


def arms_of(variant: Variant) -> tuple[Arm, ...]:
    if variant._graph is not current_graph():
        raise escaped_error()
    return variant._arms


def variant_of(arms: Sequence[Arm]) -> Any:
    """Leaves out the arms that cannot be real at the insertion point; one alone is no variant."""
    settled = outcomes_here()
    truths = [truth_given(arm.flag.value, settled) for arm in arms]
    wanted = True if True in truths else None
    possible = [arm for arm, truth in zip(arms, truths, strict=True) if truth is wanted] or arms[:1]
    return possible[0].value if len(possible) == 1 or wanted else Variant(possible)


def narrowed(value: Any) -> Any:
    """Inside `if best is not None:`, `best` has lost that arm."""
    if type(value) is not Variant:
        return value
    new = variant_of(arms_of(value))
    return value if type(new) is Variant and len(new._arms) == len(value._arms) else new


def possible_values(value: Any) -> list[Any]:
    return [arm.value for arm in arms_of(value)] if type(value) is Variant else [value]


def either(condition: Val, if_true: Any, if_false: Any) -> Any:
    return current_graph().part(Splitter).either(condition, if_true, if_false)


def needs_one_type(arms: Sequence[Arm], reason: str = "") -> NeedsConstant:
    need = NeedsConstant([arm.flag.value for arm in arms], "The type of this value")
    kinds = " or ".join(dict.fromkeys(_described(arm.value) for arm in arms))
    need.error = UnsupportedError(
        f"The data decides whether this value is {kinds}. "
        + (reason or "It is used in a way that needs to know which when the function is compiled."),
        "Give it one type on every path, or use it inside the branches that make it.",
    )
    need.cause = Reason(need.error.reason, need.error.remedy, need.error.where)
    return need


def _described(value: Any) -> str:
    if value is None or type(value) is str:
        return repr(value)
    is_array = isinstance(value, np.ndarray)
    return f"an array of {value.dtype}" if is_array else f"of type {value.__class__.__name__}"


def of_one_type(value: Any) -> Any:
    value = narrowed(value)
    if type(value) is Variant:
        raise needs_one_type(arms_of(value))
    return value


def on_each_arm(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)` with no variant in its arguments, or in containers among them."""
    return _split(function, args, kwargs, _MAX_DEPTH, 1)


def on_each_outer_arm(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`on_each_arm` for a function that leaves the items of containers as they are."""
    return _split(function, args, kwargs, 2, 1)


def _split(function: Any, args: Any, kwargs: Any, depth: int, combinations: int) -> Any:
    variant = next(variants_in((args, kwargs), depth), None)
    if variant is None:
        return function(*args, **kwargs)
    here = narrowed(variant)
    combinations *= len(possible_values(here))

    def use(value: Any) -> Any:
        copies: list[Any] = []
        plain_args, plain_kwargs = substituted((args, kwargs), variant, value, depth, copies)
        before = [list(_items(each)) for each in copies]
        result = _split(function, plain_args, plain_kwargs, depth, combinations)
        if not all(map(_still_holds, copies, before)):
            raise needs_one_type(arms_of(variant), "A library changes a container that holds it.")
        return result

    if type(here) is not Variant:
        return use(here)
    if combinations > MAX_COMBINATIONS:
        reason = f"With the others beside it, that makes over {MAX_COMBINATIONS} combinations."
        raise needs_one_type(arms_of(here), reason)
    return current_graph().part(Splitter).split(arms_of(here), use, (function, args, kwargs))


def _items(tree: Any) -> Any:
    kind = type(tree)
    if kind is slice:
        return tree.start, tree.stop, tree.step
    return (
        tree.values() if kind is dict else tree if issubclass(kind, tuple) or kind is list else ()
    )


def variants_in(tree: Any, depth: int = _MAX_DEPTH) -> Iterator[Variant]:
    if type(tree) is Variant:
        yield tree
    elif depth and Variant in types_in(tree, depth):
        for item in _items(tree):
            yield from variants_in(item, depth - 1)


def types_in(tree: Any, depth: int) -> set[type]:
    """Of the items of containers, down to `depth`. No Python runs for an item that holds none."""
    found: set[type] = set()
    level = _items(tree)
    while level and depth:
        found |= (here := set(map(type, level)))
        nested = {kind for kind in here if issubclass(kind, list | tuple | dict | slice)}
        # By identity, since a container may be shared or hold itself.
        inner = {id(each): each for each in level if type(each) in nested} if nested else {}
        level, depth = [*itertools.chain.from_iterable(map(_contents, inner.values()))], depth - 1
    return found


def _contents(container: Any) -> Any:
    if isinstance(container, dict):
        return container.values()
    return container if isinstance(container, list) else _items(container)


def substituted(
    tree: Any, old: Any, new: Any, depth: int = _MAX_DEPTH, copies: list[Any] | None = None
) -> Any:
    """Only the containers that hold `old` are copied, and each copy is added to `copies`."""
    if tree is old:
        return new
    kind, items = type(tree), _items(tree) if depth else ()
    changed = [substituted(each, old, new, depth - 1, copies) for each in items]
    if all(map(operator.is_, changed, items)):
        return tree
    if kind is slice:
        return slice(*changed)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, changed)
    duplicate = dict(zip(tree, changed, strict=True)) if kind is dict else changed
    if copies is not None:
        copies.append(duplicate)
    return duplicate


def _still_holds(container: Any, items: list[Any]) -> bool:
    return len(container) == len(items) and all(map(operator.is_, _items(container), items))
