"""Rewrite a function's control flow into calls of hooks, which see the values at trace time."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from typing import Any

from ngjit.frontend.source.comprehensions import FOLDED, FoldLowering
from ngjit.frontend.source.expressions import is_printer
from ngjit.frontend.source.generators import add_push_form, can_push, yields_in
from ngjit.frontend.source.jumps import jumps_from_finally
from ngjit.frontend.source.nodes import (
    Transformer,
    all_nodes,
    assign,
    call_hook,
    load,
    own_nodes,
    placed,
)
from ngjit.frontend.source.patterns import MatchLowering
from ngjit.frontend.source.statements import keep_as_written, lower_statements

_STRAIGHT = (
    *(ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.Compare, ast.cmpop, ast.Attribute),
    *(ast.Call, ast.keyword, ast.Starred, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.Dict),
    *(ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.FunctionDef, ast.arguments, ast.arg),
)


def lower_control_flow(function: ast.FunctionDef) -> ast.FunctionDef:
    """Rewrite `function` and those nested in it, in place. The result reads `HOOKS_NAME`."""
    marked: set[str] = set()
    pending: list[Any] = [function]
    while pending:  # outermost first: liveness must see what nested functions capture
        scope = pending.pop()
        inner = own_nodes(scope.body)
        is_generator = any(type(node) in (ast.Yield, ast.YieldFrom) for node in inner)
        if is_generator and isinstance(scope, ast.FunctionDef) and can_push(scope):
            add_push_form(scope)
            inner = own_nodes(scope.body)
        is_lowered = isinstance(scope, ast.FunctionDef) and _has_work(scope) and _can_outline(inner)
        for lowering, kinds in ((MatchLowering, (ast.Match,)), (FoldLowering, FOLDED)):
            if is_lowered and any(type(node) in kinds for node in inner):
                inner = own_nodes(lowering().generic_visit(scope).body)
        pending += [node for node in inner if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        if is_lowered:
            marked |= lower_statements(scope)
        elif isinstance(scope, ast.FunctionDef):
            for node in inner:
                if (
                    isinstance(node, ast.Try | ast.TryStar)
                    and node.handlers
                    and not yields_in(*node.body)
                ):
                    keep_as_written(node)
    if marked:
        function.body = _ReadChecker(marked).generic_visit(ast.Module(function.body, [])).body
    return function


def _has_work(function: ast.FunctionDef) -> bool:
    """Most array code has nothing to lower, and rewriting is much of the time of a first call."""
    return any(
        not isinstance(node, _STRAIGHT)
        or (type(node) is ast.UnaryOp and type(node.op) is ast.Not)
        or (type(node) is ast.Compare and len(node.ops) > 1)
        or (type(node) is ast.Call and is_printer(node))
        for node in all_nodes(*function.body)
    )


def _can_outline(nodes: Sequence[ast.AST]) -> bool:
    """Would the function mean the same with parts of it moved into other frames?"""
    for node in nodes:
        match node:
            case ast.Yield() | ast.YieldFrom():
                return False
            case ast.Call(func=ast.Name(id="locals" | "vars" | "dir"), args=[]):
                return False
            case ast.Call(func=ast.Name(id="eval" | "exec"), args=[_]):
                return False
    return not jumps_from_finally(nodes)


class _ReadChecker(Transformer):
    """A variable may hold a mark, such as `Unbound`, in place of a value. Reading resolves it."""

    def __init__(self, marked: Collection[str]) -> None:
        self._marked = marked

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._marked and isinstance(node.ctx, ast.Load):
            return placed(call_hook("read", node), node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        if not (isinstance(node.target, ast.Name) and node.target.id in self._marked):
            return [node]
        (resolve,) = assign([node.target.id], call_hook("read", load(node.target.id)))
        return [placed(resolve, node), node]

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        pattern, node.pattern = node.pattern, ast.MatchAs()  # a pattern may not hold calls
        self.generic_visit(node)
        node.pattern = pattern
        return node
