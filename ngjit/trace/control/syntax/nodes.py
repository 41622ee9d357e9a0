"""Building syntax, and asking which names a piece of it binds or reads."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from ngjit.trace.source import function_node

Node = TypeVar("Node", bound=ast.AST)

HOOKS_NAME = "__ngjit_control__"
OWN_PREFIX = "_ngjit_"  # of the variables that rewriting adds
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*FUNCTIONS, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def placed(node: Node, model: ast.AST) -> Node:
    """Put the new parts of `node` where `model` starts, so that tracebacks show that line."""
    line, column = model.lineno, model.col_offset  # type: ignore[attr-defined]
    pending: list[ast.AST] = [node]
    while pending:
        part = pending.pop()
        if not hasattr(part, "lineno"):
            if "lineno" in part._attributes:
                vars(part).update(
                    lineno=line, end_lineno=line, col_offset=column, end_col_offset=column
                )
            pending += ast.iter_child_nodes(part)
    return node


def unplaced(node: Node) -> Node:
    """Drop the position of a node that was parsed from a template."""
    for position in node._attributes:
        delattr(node, position)
    return node


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def literal(value: Any) -> ast.expr:
    return value if isinstance(value, ast.expr) else ast.Constant(value)


def hook(name: str) -> ast.expr:
    return ast.Attribute(load(HOOKS_NAME), name, ast.Load())


def call_hook(name: str, *arguments: Any) -> ast.Call:
    return ast.Call(hook(name), [literal(each) for each in arguments], [])


def assign(names: Iterable[str], value: Any) -> list[ast.stmt]:
    """`a = b = value`, or nothing if there are no names."""
    targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in sorted(names)]
    return [ast.Assign(targets, literal(value))] if targets else []


def negated(test: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), test)


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def thunk(value: ast.expr, *names: str) -> ast.Lambda:
    return ast.Lambda(parameters(*names), value)


def define(name: str, body: Sequence[ast.stmt], *names: str) -> ast.FunctionDef:
    return unplaced(function_node(name, parameters(*names), list(body)))


def parameter_names(function: ast.FunctionDef | ast.Lambda) -> list[str]:
    given = function.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in listed if each]


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, except those in the bodies of nested functions and classes."""
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, SCOPES):
            inner = node.body if isinstance(node.body, list) else [node.body]
            children = [child for child in children if child not in inner]
        elif isinstance(node, ast.comprehension):
            children.remove(node.target)
        pending += children


def bound_names(roots: Iterable[ast.AST]) -> set[str]:
    """The names that this code may bind or delete in its own scope."""
    names: set[str | None] = set()
    for node in own_nodes(roots):
        match node:
            case ast.Name(ctx=ast.Store() | ast.Del()):
                names.add(node.id)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.MatchMapping():
                names.add(node.rest)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
                names.add(node.name)
    return {name for name in names if name}


def read_names(*roots: ast.AST | None) -> set[str]:
    """The names whose values this code, or a function defined in it, may need."""
    names = set()
    for node in (node for root in roots if root for node in ast.walk(root)):
        match node:
            case ast.Name(ctx=ast.Load() | ast.Del()):
                names.add(node.id)
            case ast.AugAssign(target=ast.Name() as target):
                names.add(target.id)
    return names


def declared_names(function: ast.FunctionDef, kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    nodes = own_nodes(function.body)
    return {name for node in nodes if isinstance(node, kind) for name in node.names}


def local_names(function: ast.FunctionDef) -> set[str]:
    outer = declared_names(function, ast.Global) | declared_names(function, ast.Nonlocal)
    return (bound_names(function.body) | set(parameter_names(function))) - outer
