"""Exceptions on paths that are taken only at run time."""

from __future__ import annotations

import functools
import operator
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit import ops
from ngjit.contract.abi import FAILURE_WORDS
from ngjit.errors import is_algorithm_file, is_library_file
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.messages import Deferred, builder_of, is_pending
from ngjit.frontend.recording.constants import TRACERS_EXCEPTIONS
from ngjit.frontend.recording.graph import check, current_graph
from ngjit.frontend.recording.raising import attributes_of, last_users_line, raised_at, recreate
from ngjit.frontend.recording.registry import FUNCTIONS
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import on_each_arm
from ngjit.ir.scalar import constant
from ngjit.ir.types import BOOL

USERS_EXCEPTIONS = (Exception, SystemExit)
_RECIPE = "_ngjit_recipe"


def raised_by(code: Callable[[], Any]) -> BaseException | None:
    """Run `code`; give the exception that it would also raise without the decorator."""
    try:
        code()
    except TRACERS_EXCEPTIONS:
        raise
    except USERS_EXCEPTIONS as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        file = frame.f_code.co_filename
        if is_library_file(file) and not is_algorithm_file(file):
            current_graph().sizes.give_up()  # a rule may not raise it for exact sizes
        return error
    return None


def exception_class(kind: Any) -> Any:
    """What to call for `raise kind(...)`: a constructor must not see run-time values yet."""
    if not (isinstance(kind, type) and issubclass(kind, USERS_EXCEPTIONS)):
        return kind

    def make_exception(*args: Any, **kwargs: Any) -> Any:
        if not is_pending((args, kwargs)):
            return call(kind, *args, **kwargs)
        stand_in = kind.__new__(kind, *args)
        vars(stand_in)[_RECIPE] = Deferred(kind, args, kwargs)
        return stand_in

    return make_exception


def raise_at_run_time(error: BaseException) -> None:
    """Emit an operation that ends the program with a new exception like `error`."""
    recipe = vars(error).get(_RECIPE) or Deferred(
        functools.partial(recreate, type(error)), (error.args, attributes_of(error)), {}
    )
    where, cause = last_users_line(error), error.__cause__
    shown: list[Any] = []
    build = builder_of(recipe, shown)

    def make(*values: Any) -> BaseException:
        made = build(iter(values))
        if cause is not None:
            made.__cause__ = cause
        return raised_at(where, made)

    def throw(*values: Any) -> None:
        raise make(*(each.copy() if isinstance(each, np.ndarray) else each for each in values))

    are_words = all(isinstance(each, TracedScalar) and each.dtype.kind != "c" for each in shown)
    if are_words and len(shown) <= FAILURE_WORDS:
        kinds = [each.real_type for each in shown]
        numbers = [each.number for each in shown]
        check(constant(False, BOOL), lambda *n: make(*map(operator.call, kinds, n)), *numbers)
    else:
        on_each_arm(FUNCTIONS[ops.host_call], throw, *shown)
        check(constant(False, BOOL), _unreachable)


def _unreachable() -> AssertionError:
    return AssertionError("the failure before this one is certain")


def without_pending_values(error: BaseException) -> BaseException:
    """For an exception that leaves the function on every path that gets this far."""
    if _RECIPE not in vars(error):
        return error
    raise_at_run_time(error)
    return _unreachable()
