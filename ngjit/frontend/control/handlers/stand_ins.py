"""The exception that a compiled handler sees. The real one is made only to show or raise it."""

from __future__ import annotations

import functools
import types
from collections.abc import Sequence
from typing import Any

from ngjit.contract.abi import FAILURE_WORDS
from ngjit.contract.signature import Failure
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.dispatch import call
from ngjit.frontend.control.exceptions import RaisedByHost, TooDeepError
from ngjit.frontend.control.handlers.catchers import Use
from ngjit.frontend.control.messages import Deferred, recipe_of, stand_in_for, with_values
from ngjit.frontend.control.sites import Site
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.registry import CAUGHT, FUNCTIONS
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.ir.scalar import Val


def unknown() -> BaseException:
    return UnsupportedError(
        "A function raises the exception that its caller is handling, which is known only at run "
        "time.",
        "Write the `raise` in the `except` block itself.",
    )


def of_failure(example: BaseException, words: Sequence[Val]) -> BaseException:
    """`words` start with the failure's number. Without any, the example is the exception."""
    if type(example) is RecursionError:
        return stand_in_for(TooDeepError, example.args, Deferred(RecursionError, example.args, {}))
    if not words:
        return example
    numbers = tuple(TracedScalar(each, is_python=True) for each in words)
    recipe = Deferred(functools.partial(_failure, current_graph().failures), numbers, {})
    args = (Deferred(_argument, (recipe, at), {}) for at in range(len(example.args)))
    return stand_in_for(type(example), tuple(args), recipe)


def _failure(failures: Sequence[Failure], number: int, *words: int) -> BaseException:
    return failures[number - 1]([*words, *[0] * (FAILURE_WORDS - len(words))])


def _argument(error: BaseException, at: int) -> Any:
    return error.args[at]


def of_raise(error: BaseException, values: Sequence[Any], use: Use) -> BaseException:
    """The user's exception, with the run-time values that it has where it is handled."""
    made: BaseException = with_values(error, iter(values))
    recipe, initialise = recipe_of(made), type(made).__init__
    is_unfinished = recipe is not None and recipe.function is type(made)
    if recipe and is_unfinished and use == Use.INSPECTED and type(initialise) is types.FunctionType:
        call(initialise, made, *recipe.args, **recipe.kwargs)
    return made


def of_host_call(use: Use, site: Site) -> BaseException:
    if use == Use.INSPECTED:
        raise UnsupportedError(
            "This handler looks into an exception that a host call may raise, whose class and "
            "attributes are known only at run time.",
            "Give each class an `except` of its own. The exception can be printed, put into a "
            "message or raised again.",
            site.where,
        )
    recipe = FUNCTIONS[CAUGHT]()
    return stand_in_for(RaisedByHost, (recipe,), recipe)
