"""Why a program did not fit a call, in the user's terms."""

from __future__ import annotations

import contextlib
import itertools
import reprlib
from typing import Any, NamedTuple

import numpy as np

from ngjit.contract import signature as sig
from ngjit.runtime.guards.writer import Check


class Reason(NamedTuple):
    subject: str  # what changed: `x`, `config.rate`
    change: str

    def __str__(self) -> str:
        return f"{self.subject} {self.change}"


def source_name(source: sig.Source) -> str:
    match source:
        case sig.Argument() | sig.Held():
            return source.name
        case sig.Item(parent=sig.Held(held={"__name__": str()}), key=str()):
            return str(source.key)  # a global
        case sig.Item():
            return f"{source_name(source.parent)}[{reprlib.repr(source.key)}]"
        case sig.Attribute(name="cell_contents") | sig.Converted():
            return source_name(source.parent)
        case sig.Attribute():
            return f"{source_name(source.parent)}.{source.name}"


def describe(check: Check | sig.Signature, arguments: tuple[Any, ...]) -> Reason:
    """`arguments` are the positional ones and then the keyword ones."""
    if isinstance(check, sig.Signature | sig.NewArray | sig.NewScalar):
        return Reason("the call", "has other keywords or another number of arguments")
    if isinstance(check, sig.Disjoint):
        return _overlap(check, arguments)
    subject = source_name(check.source)
    if isinstance(check, sig.Absent):
        return Reason(subject, "now exists")
    try:
        return Reason(subject, _change(check, _follow(check.source, arguments)))
    except Exception:  # following a source runs the user's properties
        return Reason(subject, "can no longer be read")


def _overlap(guard: sig.Disjoint, arguments: tuple[Any, ...]) -> Reason:
    with contextlib.suppress(Exception):  # following a source runs the user's properties
        groups = [
            [(source, _follow(source, arguments)) for source in group]
            for group in (*guard.written, *guard.read)
        ]
        for number, group in enumerate(groups[: len(guard.written)]):
            rivals = itertools.chain.from_iterable(groups[number + 1 :])
            for (source, array), (other, rival) in itertools.product(group, rivals):
                if np.may_share_memory(array, rival):
                    change = f"overlaps {source_name(other)} in another way"
                    return Reason(source_name(source), change)
    return Reason("an array", "overlaps another")


def _follow(source: sig.Source, arguments: tuple[Any, ...]) -> Any:
    match source:
        case sig.Argument():
            return arguments[source.position]
        case sig.Held():
            return source.held
        case sig.Item():
            parent = _follow(source.parent, arguments)
            kind: Any = next(kind for kind in (dict, list, tuple) if isinstance(parent, kind))
            if kind is dict and source.key not in parent:  # a defaultdict must not grow
                raise KeyError(source.key)
            return kind.__getitem__(parent, source.key)
        case sig.Attribute():
            return getattr(_follow(source.parent, arguments), source.name)
        case sig.Converted():
            return source.convert(_follow(source.parent, arguments))


def _change(check: Check, found: Any) -> str:
    match check:
        case sig.Is():
            return "is another object"
        case sig.Equals():
            return f"is {reprlib.repr(found)}, not {reprlib.repr(check.expected)}"
        case sig.HasType():
            return _differs("type", type(found).__name__, check.expected.__name__)
        case sig.HasLength():
            return _differs("length", len(found), check.expected)
        case sig.HasKeys():
            return _differs("keys", reprlib.repr(tuple(found)), reprlib.repr(check.expected))
        case sig.IsArray():
            return _array_change(check, found)
        case sig.Holds():
            size = f"has shape {found.shape}" if isinstance(found, np.ndarray) else f"is {found}"
            return f"{size}, for which its general program is not made"
        case sig.SameObject():
            return f"is {'no longer' if check.expected else 'now'} {source_name(check.other)}"
        case sig.Apart():
            return f"overlaps {source_name(check.other)} in another way"
        case sig.ScalarValue():
            return "does not fit in 64 bits"
        case _:
            return "has changed"


def _array_change(guard: sig.IsArray, array: object) -> str:
    if type(array) is not guard.type or not isinstance(array, np.ndarray):
        return _differs("type", type(array).__name__, guard.type.__name__)
    if array.dtype != guard.dtype:
        return _differs("dtype", array.dtype, guard.dtype)
    extents = zip(array.shape, guard.shape, strict=False)
    if array.ndim != len(guard.shape) or any(wanted not in (None, n) for n, wanted in extents):
        return _differs("shape", array.shape, str(guard.shape).replace("None", "any"))
    if array.flags.aligned != guard.aligned:
        return "is aligned" if array.flags.aligned else "is not aligned"
    if guard.writeable not in (None, array.flags.writeable):
        return "is writeable" if array.flags.writeable else "is read-only"
    return _differs("strides", array.strides, guard.strides)


def _differs(what: str, found: object, expected: object) -> str:
    return f"has {what} {found}, not {expected}"


def varying_sizes(signature: sig.Signature) -> list[str]:
    """Such as `x.shape[0]`."""
    arrays = (each for each in signature.guards if isinstance(each, sig.IsArray))
    names = [
        f"{source_name(each.source)}.shape[{axis}]"
        for each in arrays
        for axis, extent in enumerate(each.shape)
        if extent is None
    ]
    sizes = (each for each in signature.parameters if isinstance(each, sig.SizeValue))
    integers = (each for each in sizes if getattr(each.formula, "what", None) == "value")
    return names + [source_name(each.source) for each in integers]
