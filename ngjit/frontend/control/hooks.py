"""What a function's rewritten control flow calls.

A hook that is given a constant does what Python does; one that is given a traced value traces the
code inside a new `scf` operation.
"""

from ngjit.frontend.calls import generators, summation
from ngjit.frontend.calls.hooks import ControlHooks
from ngjit.frontend.control import (
    aggregates,
    branches,
    chains,
    exceptions,
    loops,
    managers,
    messages,
    subjects,
    variables,
)
from ngjit.frontend.control.handlers import statements

_FUNCTIONS = (
    *(branches.branch, branches.choose, branches.both, branches.either, branches.chain),
    *(branches.as_bool, branches.negate, loops.for_loop, loops.while_loop, aggregates.fold),
    *(variables.read, variables.bind, variables.Unbound, subjects.match_subject),
    *(exceptions.exception_class, managers.with_statement),
    *(statements.try_except, statements.try_finally, statements.uncompiled),
    *(messages.join_text, messages.format_text, messages.text_function, messages.printer),
    *(aggregates.listed, aggregates.collected, aggregates.generator_over),
    *(summation.add_to_sum, summation.finish_sum),
    *(generators.generator, generators.give),
    *(chains.Chain, chains.choose_among, AssertionError, BaseException),
)
CONTROL_HOOKS = ControlHooks(
    **{function.__name__: function for function in _FUNCTIONS},
    array=aggregates.array,
    numbered=aggregates.numbered,
    add_text=messages.add_text,
    fill_text=messages.fill_text,
    IRRELEVANT=variables.IRRELEVANT,
)
