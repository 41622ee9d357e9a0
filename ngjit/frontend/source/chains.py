"""Flatten a long chain of `elif`s, which would nest too deeply for the tracer and the passes.

if a: A                 chain, arm = Chain(2), 2
elif b: B               if chain.is_open(0, arm):
else: C                     if a: arm = chain.take(0)
                            else: chain.skip(0)
                        ...                                   # the same for b
                        if chain.is_before(arm, 0, 1, 3): A   # a binary search for the arm
                        elif chain.is_before(arm, 1, 2, 3): B
                        else: C
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from ngjit.frontend.source.nodes import (
    OWN_PREFIX,
    SCOPES,
    assign,
    call_hook,
    children,
    literal,
    load,
    placed,
)

# A shorter chain stays nested, so that each arm knows the outcomes of the tests before it.
MAX_NESTED_TESTS = 48


def flatten_chains(function: ast.FunctionDef) -> None:
    """In place, but not in the functions nested in it."""
    pending: list[Any] = [function]
    for node in pending:
        for name in ("body", "orelse", "finalbody"):
            if block := getattr(node, name, None):
                block[:] = [each for statement in block for each in _flattened(statement)]
        pending += [each for each in children(node) if not isinstance(each, (*SCOPES, ast.expr))]


def _flattened(first: ast.stmt) -> list[ast.stmt]:
    links: list[ast.If] = []
    rest = [first]
    while len(rest) == 1 and isinstance(link := rest[0], ast.If):
        links.append(link)
        rest = link.orelse
    if len(links) <= MAX_NESTED_TESTS:
        return [first]
    chain, arm = (f"{OWN_PREFIX}{name}_{first.lineno}" for name in ("chain", "arm"))
    bodies = [*(each.body for each in links), rest or [ast.Pass()]]

    def ask(method: str, *arguments: Any) -> ast.expr:
        operands = list(map(literal, arguments))
        return ast.Call(ast.Attribute(load(chain), method, ast.Load()), operands, [])

    def tried(at: int, test: ast.expr) -> ast.stmt:
        choice = ast.If(test, assign([arm], ask("take", at)), [ast.Expr(ask("skip", at))])
        return ast.If(ask("is_open", at, load(arm)), [choice], [])

    def searched(low: int, high: int) -> list[ast.stmt]:
        if high - low == 1:
            return bodies[low]
        middle = (low + high) // 2
        test = ask("is_before", load(arm), low, middle, high)
        node = placed(ast.If(test, searched(low, middle), searched(middle, high)), first)
        node.col_offset += 1
        return [node]

    # The tests share one site and the search another, so one retrace makes them all constants.
    flat: Sequence[ast.stmt] = [
        *assign([chain], call_hook("Chain", len(links))),
        *assign([arm], len(links)),
        *(tried(at, each.test) for at, each in enumerate(links)),
    ]
    return [placed(each, first) for each in flat] + searched(0, len(bodies))
