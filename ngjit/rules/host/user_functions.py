"""The rule of `ops.host_call`: any Python function, with a result that the user describes."""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit import op_arguments, ops
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.hooks import cells_of, is_hooked
from ngjit.frontend.outside.contents import contents_of
from ngjit.frontend.outside.effects import owner_of
from ngjit.frontend.outside.inputs import current_inputs
from ngjit.frontend.outside.places import Unread
from ngjit.frontend.outside.proxies import real_of, unexposed
from ngjit.frontend.recording.registry import MAKES_ARRAYS, rule
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import as_python_int
from ngjit.frontend.values.storage import require_supported
from ngjit.rules.host import catalog
from ngjit.rules.host.delivery import emit_host_call
from ngjit.rules.host.objects import Located, sendable
from ngjit.rules.host.parts import Fixed, Fresh, Part, Scalar
from ngjit.rules.host.trials.probing import Request
from ngjit.trees import leaves, map_leaves

MAKES_ARRAYS.add(ops.host_call)


@rule(ops.host_call)
def host_call(fn: Any, *args: Any, like: Any = None) -> Any:
    op_arguments.require_like(like)
    name = catalog.describe(real_of(fn))
    expected = map_leaves(_part_like, like)
    parts = [part for part in leaves(expected) if not isinstance(part, Fixed)]
    shapes = [tuple(map(as_python_int, getattr(part, "extents", ()))) for part in parts]
    kinds = [(getattr(part, "type", np.ndarray), part.dtype) for part in parts]
    layout = map_leaves(lambda model: None if model is None else True, like)
    assemble, pieces = _disassembled(fn)
    sent, count = [_sent(each, name) for each in (*pieces, *args)], len(pieces)
    copied = [at for at, each in enumerate(sent) if not isinstance(each, Located)]

    def call(shapes: Any, *values: Any) -> Any:
        frozen = list(values)
        for at in copied:
            (frozen[at],) = op_arguments.with_frozen_arrays([values[at]])
        before = leaves([frozen[at] for at in copied])
        result = assemble(*frozen[:count])(*frozen[count:])
        after = leaves([frozen[at] for at in copied])
        if len(after) != len(before) or not all(map(operator.is_, after, before)):
            raise UnsupportedError(
                f"{name} changed a list or a dict that belongs to the compiled function.",
                "Return the new values instead.",
            )
        rows = zip(op_arguments.paired_results(result, layout), kinds, shapes, strict=True)
        conformed = (op_arguments.conformed(part, *kind, shape) for part, kind, shape in rows)
        return map_leaves(lambda model: model and next(conformed), layout)

    return emit_host_call(Request(call, (shapes, *sent), {}), expected, name)


def _part_like(model: Any) -> Part:
    if model is None:
        return Fixed(None)
    if not isinstance(model, np.ndarray):
        return Scalar(model.__class__, require_supported(op_arguments.common_dtype(model)))
    extents = model.extents if isinstance(model, TracedArray) else model.shape
    return Fresh(model.dtype, extents, tuple(range(model.ndim)))


def _sent(value: Any, callee: str) -> Any:
    """A container from outside goes as itself, so that the function may change it."""
    if isinstance(value, Unread):
        if value.known.stand_in is None and not value.known.appended:
            return Located(value.known.source)
        value = value.whole()
    known = current_inputs().origin(value)
    is_unchanged = known is not None and (
        known.contents is not None
        and list(map(id, known.contents)) == list(map(id, contents_of(value)))
    )
    if known and is_unchanged and not any(isinstance(x, np.ndarray) for x in leaves(value)):
        return Located(known.source)
    if any(_is_local_function(leaf) and _variables(leaf) for leaf in leaves(value)):
        raise UnsupportedError(
            f"{callee} uses a second function that closes over the compiled function's variables.",
            "Define that function outside, or pass those variables as arguments.",
        )
    return map_leaves(lambda leaf: sendable(leaf, callee), value)


def _is_local_function(value: Any) -> bool:
    return type(value) is types.FunctionType and is_hooked(value)


def _variables(function: types.FunctionType) -> list[str]:
    """The user's own variables that a rewritten function closes over."""
    return [name for name in cells_of(function) if not name.startswith("__ngjit")]


def _disassembled(fn: Any) -> tuple[Callable[..., Any], list[Any]]:
    """The values that make up a callable now, and how to make it from them at run time."""
    fn = unexposed(fn)
    if type(fn) is functools.partial:
        assemble, pieces = _disassembled(fn.func)
        return (
            lambda args, keywords, *rest: functools.partial(assemble(*rest), *args, **keywords),
            [fn.args, fn.keywords, *pieces],
        )
    if (owner := owner_of(fn)) is not None:
        return getattr, [owner, fn.__name__]
    if not _is_local_function(fn):
        return lambda function: function, [fn]
    names, cells = _variables(fn), cells_of(fn)
    hooks = {name: cell for name, cell in cells.items() if name not in names}
    rebuild = functools.partial(_rebuilt_closure, fn.__code__, fn.__globals__, hooks, names)
    return rebuild, [fn.__defaults__, fn.__kwdefaults__, *(cells[n].cell_contents for n in names)]


def _rebuilt_closure(
    code: types.CodeType,
    globals_: dict[str, Any],
    hooks: dict[str, types.CellType],
    names: list[str],
    defaults: Any,
    keyword_defaults: Any,
    *values: Any,
) -> Callable[..., Any]:
    cells = hooks | dict(zip(names, map(types.CellType, values), strict=True))
    closure = tuple(cells[name] for name in code.co_freevars)
    function = types.FunctionType(code, globals_, None, defaults, closure)
    function.__kwdefaults__ = keyword_defaults

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        for name, value in zip(names, values, strict=True):
            if cells[name].cell_contents is not value:
                raise UnsupportedError(
                    f"A host call assigned to {name!r}, a variable of the compiled function.",
                    "Return the new value instead.",
                )
        return result

    return call
