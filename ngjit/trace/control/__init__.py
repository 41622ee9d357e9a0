"""Python's loops and branches on run-time values, compiled to `scf` operations.

`syntax` rewrites a function so that its control flow calls `HOOKS`. A hook that is given a constant
does what Python does; one that is given a traced value traces the code inside a new operation.
"""

from types import SimpleNamespace

from ngjit.trace.control import branches, exceptions, folds, handlers, loops, messages, variables

_FUNCTIONS = (
    *(branches.branch, branches.choose, branches.both, branches.either, branches.chain),
    *(branches.as_bool, branches.negate, loops.for_loop, loops.while_loop, folds.fold),
    *(variables.read, variables.bind, variables.Unbound),
    *(exceptions.exception_class, handlers.handled, handlers.managed, handlers.Cleanup),
    *(messages.join_text, messages.format_text, messages.text_function, messages.printer),
    *(AssertionError, BaseException),
)
HOOKS = SimpleNamespace(
    **{function.__name__: function for function in _FUNCTIONS},
    array=folds.array,
    numbered=folds.numbered,
    add_text=messages.add_text,
    fill_text=messages.fill_text,
    IRRELEVANT=variables.IRRELEVANT,
)
