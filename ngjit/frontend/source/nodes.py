"""Building syntax, and asking which names a piece of it binds or reads."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)

HOOK_PREFIX = "__ngjit_"  # of the closure variables through which rewritten code finds its hooks
HOOKS_NAME = f"{HOOK_PREFIX}control__"
OWN_PREFIX = "_ngjit_"  # of the variables that rewriting adds
RESULT = "_ngjit_result"  # holds the value of an early `return`

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*FUNCTIONS, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def children(node: ast.AST) -> list[Any]:
    """`ast.iter_child_nodes` without contexts and operators, in a third of the time."""
    found: list[Any] = []
    for name in node._fields:
        value = getattr(node, name, None)
        if type(value) is list:
            found += [each for each in value if isinstance(each, ast.AST)]
        elif type(value) is not int and isinstance(value, ast.AST) and value._fields:
            found.append(value)
    return found


def all_nodes(*roots: ast.AST) -> list[Any]:
    found = list(roots)
    for node in found:
        found += children(node)
    return found


class Transformer(ast.NodeTransformer):
    """One that does not visit contexts and operators, which are half of all nodes."""

    def generic_visit(self, node: Node) -> Node:
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                visited = [self.visit(x) if isinstance(x, ast.AST) else x for x in value]
                value[:] = [y for x in visited for y in (x if type(x) is list else [x])]
            elif isinstance(value, ast.AST) and value._fields:
                setattr(node, name, self.visit(value))
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node


def placed(node: Node, model: Any) -> Node:
    """Put the new parts of `node` where `model` starts, so that tracebacks show that line."""
    line, column = model.lineno, model.col_offset
    pending: list[ast.AST] = [node]
    for part in pending:
        if not hasattr(part, "lineno"):
            if "lineno" in part._attributes:
                vars(part).update(
                    lineno=line, end_lineno=line, col_offset=column, end_col_offset=column
                )
            pending += children(part)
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
    fields: dict[str, Any] = {"decorator_list": [], "type_params": []}  # the last is Python 3.12's
    return ast.FunctionDef(name, parameters(*names), list(body), **fields)


def parameter_names(function: ast.FunctionDef | ast.Lambda) -> list[str]:
    given = function.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in listed if each]


def type_parameter_names(node: ast.AST) -> set[str]:
    return {each.name for each in getattr(node, "type_params", ())}


def own_nodes(roots: Iterable[ast.AST]) -> list[Any]:
    """Every node, except those in the bodies of nested functions and classes."""
    found: list[Any] = list(roots)
    for node in found:
        if type(node) is ast.Name:
            continue
        parts = children(node)
        for parameter in getattr(node, "type_params", ()):  # they have a scope of their own
            parts.remove(parameter)
        if isinstance(node, SCOPES):
            inner = node.body if isinstance(node.body, list) else [node.body]
            parts = [part for part in parts if part not in inner]
        elif type(node) is ast.comprehension:
            parts.remove(node.target)
        found += parts
    return found


def bound_names(roots: Iterable[ast.AST]) -> set[str]:
    """The names that this code may bind or delete in its own scope."""
    return {name for name in map(bound_name, own_nodes(roots)) if name}


def bound_name(node: Any) -> str | None:
    if type(node) is ast.Name:
        return None if type(node.ctx) is ast.Load else node.id
    if type(node) is ast.alias:
        return node.asname or node.name.partition(".")[0]
    name = getattr(node, "name", None) or getattr(node, "rest", None)  # `def`, `as`, a pattern
    return name if isinstance(name, str) else None  # a `type` statement's is a node of its own


def read_names(*roots: ast.AST | None) -> set[str]:
    """The names whose values this code, or a function defined in it, may need."""
    names = set()
    for node in all_nodes(*filter(None, roots)):
        if type(node) is ast.Name and type(node.ctx) is not ast.Store:
            names.add(node.id)
        elif type(node) is ast.AugAssign and type(node.target) is ast.Name:
            names.add(node.target.id)
    return names


class Scope(NamedTuple):
    """The names that a function, a class or a comprehension binds or declares."""

    locals: set[str]
    globals: set[str]
    nonlocals: set[str]

    @classmethod
    def of(cls, body: Iterable[ast.AST], parameters: Iterable[str] = ()) -> Scope:
        nodes = own_nodes(body)
        globals_, nonlocals = (
            {name for node in nodes if type(node) is kind for name in node.names}
            for kind in (ast.Global, ast.Nonlocal)
        )
        bound = {name for name in (*map(bound_name, nodes), *parameters) if name}
        return cls(bound - globals_ - nonlocals, globals_, nonlocals)


def scope_of(function: ast.FunctionDef | ast.Lambda) -> Scope:
    body = function.body if isinstance(function.body, list) else [function.body]
    return Scope.of(body, parameter_names(function))
