"""What the rules for draws share: the table of them, their arguments and their errors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ngjit.frontend.calls.tables import MAX_CHOICES
from ngjit.frontend.recording.creations import promote
from ngjit.frontend.recording.graph import check, not_tracing, user_location
from ngjit.frontend.recording.registry import apply_rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import as_value
from ngjit.frontend.values.primitives import Value, item_of, positions
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.shapes import broadcast_into, broadcast_shape
from ngjit.frontend.values.storage import new_array
from ngjit.ir.casts import convert_to_real
from ngjit.ir.linear import product
from ngjit.ir.scalar import Val
from ngjit.ir.types import DType
from ngjit.quiet import warnings_ignored
from ngjit.rules.common.layout import dense_steps, is_contiguous
from ngjit.trees import leaves

Rule = TypeVar("Rule", bound=Callable[..., Any])

GENERATOR, LEGACY = np.random.Generator, np.random.RandomState
DRAWS: dict[tuple[type, str], Callable[..., Any]] = {}
"""By class and name of a method. A rule takes a stream in place of `self`."""


class UnusualError(Exception):
    """The call is left to the host. A rule raises this before it draws or writes anything."""


def draws(*methods: str, of: type | None = None) -> Callable[[Rule], Rule]:
    """Register a rule for methods of one class, or else of both of NumPy's."""

    def register(implementation: Rule) -> Rule:
        for kind in (of,) if of else (GENERATOR, LEGACY):
            DRAWS.update(dict.fromkeys(((kind, name) for name in methods), implementation))
        return implementation

    return register


def require_usual(is_usual: Any) -> None:
    if not is_usual:
        raise UnusualError


def numbers(value: Any, kinds: str = "biuf") -> Value:
    """A scalar or an array of one of these kinds. A 0-d array counts as a scalar."""
    if isinstance(value, range):
        require_usual(
            not any(type(n) is int and n.bit_length() > 62 for n in (value.start, value.stop))
        )
        value = apply_rule(np.arange, value.start, value.stop, value.step)
    kinds_of_leaves = (int, float, np.number, np.bool, np.ndarray)
    require_usual(all(isinstance(each, kinds_of_leaves) for each in leaves(value)))
    require_usual(not any(type(each) is int and each.bit_length() > 63 for each in leaves(value)))
    found = as_value(value)
    require_usual(found.dtype.kind in kinds and (found.dtype != np.uint64 or "f" in kinds))
    return found if found.ndim else TracedScalar(item_of(found))


def is_run_time_list(items: Any) -> bool:
    """Tracing starts again if it is Python's own list, and can be made a run-time one."""
    if type(items) is list:
        promote(items)
    return isinstance(items, Container) and items.real_type is list


def are_few_words(items: Any) -> bool:
    """One of those can be chosen at run time, as a variant."""
    return 0 < len(items) <= MAX_CHOICES and all(type(each) is str for each in items)


def require(
    holds: Val, refused: Callable[..., object], *values: Val, kind: type[Exception] = ValueError
) -> None:
    """Unless `holds`, raise what `refused(*values)` does, so that the words are the library's."""

    def error(*real: Any) -> Exception:
        try:
            with not_tracing(), warnings_ignored():
                refused(*(each.item() for each in real))
        except Exception as raised:
            return raised.with_traceback(None)
        return kind()  # for the made-up values by which a handler learns the type

    with user_location():
        check(holds, error, *values)


def new_result(size: Any, dtype: DType) -> TracedArray:
    size = tuple(size) if isinstance(size, TracedArray) and size.ndim == 1 else size
    require_usual(all(isinstance(n, int | np.integer) for n in leaves(size)))
    require_usual(not any(isinstance(n, bool) for n in leaves(size)))
    result: TracedArray = apply_rule(np.empty, size, dtype)
    return result


def draw_each(
    draw: Callable[..., Val], parameters: list[Value], out: TracedArray | None, dtype: DType
) -> Value:
    """`draw` of the broadcast parameters' items, in C order. A scalar is Python's."""
    arrays = [each for each in parameters if each.ndim]
    if out is None and not arrays:
        with user_location():
            drawn = draw(*map(item_of, parameters))
            wide = np.dtype(float if dtype.kind == "f" else int)
            return TracedScalar(convert_to_real(drawn, wide), is_python=True)
    if out is None:
        out = new_array(broadcast_shape(*(each.extents for each in arrays)), dtype)
    spread = [
        broadcast_into(each, out.extents) if isinstance(each, TracedArray) else each
        for each in parameters
    ]
    with user_location(), positions(out.extents) as at:
        items = [x.read(at) if isinstance(x, TracedArray) else x.number for x in spread]
        out.write(at, convert_to_real(draw(*items), dtype))
    return out


def fill(out: TracedArray, routine: Callable[[Any, TracedArray], None]) -> TracedArray:
    """`routine(count, array)` writes consecutive items."""
    count = product(out.extents)
    if is_contiguous(out):
        routine(count, out)
        return out
    flat = new_array([count], out.dtype)
    routine(count, flat)
    out[...] = flat.restrided(extents=out.extents, steps=dense_steps(out.extents, out.itemsize))
    return out
