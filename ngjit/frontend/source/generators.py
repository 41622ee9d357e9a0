"""Give a generator function a second form, which calls the body of the loop that takes its items.

def evens(x):                   def evens(x):
    for v in x:                     def pull(x): ...  # as written
        if v % 2 == 0:              def push(take, x):
            yield v                     for v in x:
                                            if v % 2 == 0:
                                                if take(v): return
                                    return generator(pull, push, x)

The second has no `yield`, so its loops and branches compile like any others.
"""

from __future__ import annotations

import ast
import copy

from ngjit.frontend.source.nodes import (
    OWN_PREFIX,
    SCOPES,
    Transformer,
    call_hook,
    define,
    load,
    own_nodes,
    parameter_names,
    placed,
)

PULL = f"{OWN_PREFIX}pull"
_PUSH, _TAKE, _ITEM = (f"{OWN_PREFIX}{name}" for name in ("push", "take", "yielded"))


def yields_in(*roots: ast.AST) -> list[ast.expr]:
    return [node for node in own_nodes(roots) if isinstance(node, ast.Yield | ast.YieldFrom)]


def can_push(function: ast.FunctionDef) -> bool:
    """Is each `yield` a statement, and out of the reach of handlers?"""
    nodes, found = own_nodes(function.body), yields_in(*function.body)
    statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    guarded = [node for node in nodes if isinstance(node, ast.Try | ast.TryStar | ast.With)]
    is_plain = statements.issuperset(found) and not yields_in(*guarded)
    return bool(found) and is_plain and function.name != PULL


def add_push_form(function: ast.FunctionDef) -> None:
    names, pushing = parameter_names(function), copy.deepcopy(function)
    pull = define(PULL, function.body, *names)
    push = define(_PUSH, _Yields().generic_visit(pushing).body, _TAKE, *names)
    result = ast.Return(call_hook("generator", *map(load, (PULL, _PUSH, *names))))
    function.body = [placed(each, function) for each in (pull, push, result)]


class _Yields(Transformer):
    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Expr(ast.Yield(item)):
                return placed(_given(item or ast.Constant(None)), node)
            case ast.Expr(ast.YieldFrom(items)):
                target = ast.Name(_ITEM, ast.Store())
                return placed(ast.For(target, items, [_given(load(_ITEM))], []), node)
        return node if isinstance(node, (*SCOPES, ast.expr)) else self.generic_visit(node)


def _given(item: ast.expr) -> ast.stmt:
    return ast.If(call_hook("give", load(_TAKE), item), [ast.Return(None)], [])
