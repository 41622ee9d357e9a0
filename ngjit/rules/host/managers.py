"""Entering and leaving a context manager at every run.

Each `with` has a cell, which holds the manager's bound `__exit__` for as long as it is entered.
If the program ends meanwhile, `ngjit.frontend.results.checkpoints` calls what it finds there.
"""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from ngjit.contract.signature import HostCall
from ngjit.errors import UnsupportedError
from ngjit.frontend.control.managers import managed
from ngjit.frontend.control.messages import Builder, builder_of, deferred
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import ENTER, MANAGED, rule
from ngjit.frontend.results.checkpoints import suppression_error
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import RunTimeObject
from ngjit.frontend.values.variant import on_each_arm
from ngjit.ir.scalar import Val
from ngjit.rules.host import catalog
from ngjit.rules.host.cells import fill_cell, new_cell
from ngjit.rules.host.made import MadeObject, address_of
from ngjit.rules.host.objects import located
from ngjit.rules.host.words import Words, object_in, read_word, write_word

rule(MANAGED)(managed)


@rule(ENTER)
def enter(manager: Any) -> tuple[Any, Callable[..., Any]]:
    """Gives what `as` binds, and a function that emits the exit, with or without an exception."""
    cell, name = new_cell(), real_of(manager).__class__.__name__
    current_graph().managers.append(cell.value.arg_number)
    words = Words([cell])
    slot = words.add(cell.value)
    is_made = type(manager) is MadeObject
    read = words.object_at(manager.address_() if is_made else address_of(located(manager).source))

    # A Ctrl-C is raised only between bytecodes. So that none can part entering or leaving from the
    # note of it, each is one call of a built-in, which draws on `map`s.
    def open_(at: int) -> None:
        found, exits = read(at), list[Any]()
        fill_cell(read_word(at, slot), exits)
        entering = zip(map(type(found).__enter__, [found]), [found.__exit__], strict=True)
        exits.extend(map(operator.itemgetter(1), entering))

    def leave(error: BaseException | None, may_suppress: bool = False) -> Any:
        """Gives whether the exception is suppressed. It does nothing if the manager was left."""
        shown: list[Any] = []
        build = builder_of(error and deferred(error), shown)
        return on_each_arm(functools.partial(emit_exit, build, may_suppress), *shown)

    def emit_exit(build: Builder, may_suppress: bool, *shown: Any) -> TracedScalar:
        words = Words([cell])
        readers = [(words.array if type(x) is TracedArray else words.scalar)(x) for x in shown]
        outcome = words.add_result()

        def close(at: int) -> None:
            write_word(at, outcome, 0)
            if not (exits := object_in(read_word(at, 0))):
                return
            error = build(copy.copy(read(at)) for read in readers)
            details = [None if error is None else type(error)], [error], [None]
            (is_suppressed,) = map(operator.call, map(list.pop, [exits]), *details)
            if error is not None and is_suppressed:
                if not may_suppress:
                    raise suppression_error(error)
                write_word(at, outcome, 1)

        results = words.emit(HostCall(f"{name}.__exit__", close, may_raise))
        return TracedScalar(Val(results[outcome]).differs(0), is_python=True)

    may_raise = not catalog.never_raises(real_of(manager).__class__)
    words.emit(HostCall(f"{name}.__enter__", open_, may_raise))
    return _Entered(name), leave


class _Entered(RunTimeObject):
    """What `__enter__` returned. Its type is unknown, since entering cannot be tried out."""

    def __init__(self, manager: str) -> None:
        self._manager = manager

    def _refuse(self, *operands: Any, **keywords: Any) -> NoReturn:
        raise UnsupportedError(
            f"What `with` gives for a {self._manager} cannot be used in a compiled function.",
            "Use the manager itself, or move the `with` out of the function.",
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self._refuse()

    __bool__ = __len__ = __iter__ = __getitem__ = __call__ = __eq__ = __repr__ = result_ = _refuse
    __hash__ = object.__hash__
