"""Rewrite the expressions that Python short-circuits, and the texts of exceptions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection

from ngjit.frontend.source.chains import MAX_NESTED_TESTS
from ngjit.frontend.source.nodes import (
    Transformer,
    all_nodes,
    call_hook,
    children,
    load,
    own_nodes,
    placed,
    thunk,
)

_PRINTERS = ("print", "write", "warn", "debug", "info", "warning", "error", "critical")


def site_of(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def is_printer(call: ast.Call) -> bool:
    return _called_name(call) in _PRINTERS


def _called_name(call: ast.Call) -> str | None:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


class ExpressionLowering(Transformer):
    """Operands that may be skipped become lambdas. `:=` can reach `variables` from inside one."""

    def __init__(self, variables: Collection[str]) -> None:
        self._variables = variables

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.BoolOp | ast.IfExp | ast.Compare) and not self._is_movable(node):
            return self.generic_visit(node)
        lowered: ast.AST = super().visit(node)
        return placed(lowered, node) if isinstance(node, ast.expr) else lowered

    def _is_movable(self, node: ast.expr) -> bool:
        bindings = [each for each in own_nodes([node]) if isinstance(each, ast.NamedExpr)]
        return all(each.target.id in self._variables for each in bindings)

    def condition(self, node: ast.expr) -> ast.AST:
        """Only the truth of `node` matters, so the operands of `and` need no common type."""
        if isinstance(node, ast.BoolOp) and self._is_movable(node):
            return self._connect(node, lambda each: call_hook("as_bool", self.condition(each)))
        return self.visit(node)

    def _connect(self, node: ast.BoolOp, lower: Callable[[ast.expr], ast.AST]) -> ast.AST:
        name = "both" if isinstance(node.op, ast.And) else "either"
        result = lower(node.values[-1])
        for operand in reversed(node.values[:-1]):
            result = call_hook(name, site_of(operand), lower(operand), thunk(result))  # type: ignore[arg-type]
        return placed(result, node)

    def _later(self, node: ast.expr) -> ast.Lambda:
        return thunk(self.visit(node))  # type: ignore[arg-type]

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return self._connect(node, self.visit)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return call_hook("negate", self.condition(node.operand))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        links = [node]
        while isinstance(rest := links[-1].orelse, ast.IfExp):
            links.append(rest)
        if len(links) > MAX_NESTED_TESTS:
            tests = [placed(thunk(self.condition(each.test)), each.test) for each in links]  # type: ignore[arg-type]
            values = [*(self._later(each.body) for each in links), self._later(rest)]
            return call_hook("choose_among", site_of(node), *tests, *values)
        sides = self._later(node.body), self._later(node.orelse)
        return call_hook("choose", site_of(node), self.condition(node.test), *sides)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1:
            return self.generic_visit(node)
        links = []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            compare = ast.Compare(load("_ngjit_left"), [operator], [load("_ngjit_right")])
            links += [thunk(compare, "_ngjit_left", "_ngjit_right"), self._later(operand)]
        return call_hook("chain", site_of(node), self.visit(node.left), *links)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if is_printer(node):
            texts = [deferred_text(each) for each in node.args]
            if texts != node.args:
                node.func, node.args = placed(call_hook("printer", node.func), node), texts
        return self.generic_visit(node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        if node.target.id not in self._variables:
            return self.generic_visit(node)
        return call_hook("bind", thunk(load(node.target.id)), self.visit(node.value))

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if not any(isinstance(each, ast.Yield | ast.YieldFrom) for each in own_nodes([node.body])):
            node.body = ExpressionLowering(()).visit(node.body)  # type: ignore[assignment]
        return node


def deferred_text(node: ast.expr) -> ast.expr:
    """Let an expression that makes a message wait for the run-time values that it shows."""
    match node:
        case ast.JoinedStr():
            lowered = call_hook("join_text", *map(deferred_text, node.values))
        case ast.FormattedValue():
            specification = deferred_text(node.format_spec) if node.format_spec else ""
            lowered = call_hook("format_text", node.value, node.conversion, specification)
        case ast.BinOp(op=ast.Add() | ast.Mod()):
            name = "add_text" if isinstance(node.op, ast.Add) else "fill_text"
            lowered = call_hook(name, deferred_text(node.left), deferred_text(node.right))
        case ast.Call(func=ast.Name(id="str" | "repr" | "format") | ast.Attribute(attr="format")):
            lowered = ast.Call(call_hook("text_function", node.func), node.args, node.keywords)
        case _:
            return node
    return placed(lowered, node)


def use_of_exception(handler: ast.ExceptHandler) -> int:
    """0 if the handler ignores its exception, 1 if it only shows or raises it, and otherwise 2."""
    use = 0
    for node in all_nodes(*handler.body):
        is_shown = isinstance(node, ast.Raise | ast.FormattedValue | ast.BinOp) or (
            isinstance(node, ast.Call)
            and (is_printer(node) or _called_name(node) in ("str", "repr", "format", "exception"))
        )
        if any(type(each) is ast.Name and each.id == handler.name for each in children(node)):
            use = max(use, 1 if is_shown else 2)
        elif isinstance(node, ast.Raise) and node.exc is None:
            use = max(use, 1)
    return use


def deferred_exception(node: ast.expr) -> ast.expr:
    if not isinstance(node, ast.Call):
        return node
    for keyword in node.keywords:
        keyword.value = deferred_text(keyword.value)
    arguments = [deferred_text(each) for each in node.args]
    return placed(ast.Call(call_hook("exception_class", node.func), arguments, node.keywords), node)
