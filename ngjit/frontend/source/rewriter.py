"""Rewriting a function's syntax so that what it does to the outside world goes through hooks.

    np.zeros(n)         call(dot(names.np).zeros, n)
    self.t += RATE      dot(self).t += names.RATE
    PARAMS["rate"]      at(unread.PARAMS)["rate"]
    steps[k]            item(steps, k)
    a is b              compare("Is", a, b)

Each hook is a closure variable, spelled `__ngjit_call__` and so on. Local variables are left as
they are, and every node keeps its line.
"""

from __future__ import annotations

import ast
import contextlib
import sys
import types
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ngjit.errors import SourceLine, UnsupportedError
from ngjit.frontend.source.control_flow import lower_control_flow
from ngjit.frontend.source.definitions import compile_function, find_definition
from ngjit.frontend.source.expressions import site_of
from ngjit.frontend.source.nodes import (
    HOOK_PREFIX,
    HOOKS_NAME,
    Node,
    Scope,
    Transformer,
    bound_name,
    call_hook,
    children,
    define,
    literal,
    placed,
    scope_of,
    type_parameter_names,
)

HOOK_NAMES = (
    *(
        "call",
        "dot",
        "dot_unread",
        "at",
        "item",
        "compare",
        "names",
        "unread",
        "decorator",
        "handler",
    ),
    *("imported", "control", "made", "repeated", "starred", "unpacked"),
)
_MAKE_CONTAINERS = (
    "list",
    "sorted",
    "tolist",
    "copy",
    "deque",
    "collected",
    *("dict", "defaultdict", "OrderedDict", "Counter", "fromkeys"),
    *("set", "union", "intersection", "difference", "symmetric_difference"),
)
_SET_OPERATORS = (ast.BitOr, ast.BitAnd, ast.BitXor, ast.Sub)
MARK = "rewritten by ngjit"  # the last constant of each rewritten code object

_SYNTAX_FRAMES = 10_000  # a few for each level that Python's parser accepts
_MAX_REMEMBERED = 1024  # functions; far more than one trace follows
_rewritten: dict[tuple[types.CodeType, str], types.CodeType | None] = {}


def hook_variable(name: str) -> str:
    return f"{HOOK_PREFIX}{name}__"


def rewritten_code(function: types.FunctionType) -> types.CodeType | None:
    """The function's code with hooks, if its source is there."""
    key = function.__code__, function.__code__.co_filename  # which code objects do not compare
    if key not in _rewritten:
        if len(_rewritten) >= _MAX_REMEMBERED:
            _rewritten.clear()
        with _deep_recursion():
            _rewritten[key] = _rewrite(function)
    return _rewritten[key]


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    """Each `elif` is a level of the tree, which even `compile` walks under the recursion limit."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _SYNTAX_FRAMES)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _rewrite(function: types.FunctionType) -> types.CodeType | None:
    code, definition = function.__code__, find_definition(function)
    if definition is None:
        return None
    node = definition.node
    if isinstance(node, ast.Lambda):
        given, node = node.args, placed(define("_lambda", [ast.Return(node.body)]), node)
        node.args = given
    if definition.class_name or any(isinstance(c, types.CodeType) for c in code.co_consts):
        _spell_out_super(node)
    node = _Rewriter(code.co_filename).visit(lower_control_flow(node))
    free_names = [*code.co_freevars, *map(hook_variable, HOOK_NAMES)]
    rewritten = compile_function(replace(definition, node=node).module(free_names), code)
    return _marked(rewritten).replace(co_name=code.co_name, co_qualname=code.co_qualname)


def _marked(code: types.CodeType) -> types.CodeType:
    constants = [_marked(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return code.replace(co_consts=(*constants, MARK))


def _spell_out_super(node: ast.AST, instance: str | None = None) -> None:
    """`super()` looks at its caller's frame, which will be a hook's."""
    if isinstance(node, ast.FunctionDef):
        instance = next((each.arg for each in node.args.posonlyargs + node.args.args), None)
    match node:
        case ast.Call(ast.Name("super"), []) if instance:
            names = [ast.Name(name, ast.Load()) for name in ("__class__", instance)]
            node.args = [ast.copy_location(name, node) for name in names]
    for child in children(node):
        _spell_out_super(child, instance)


def _hook(name: str, place: ast.AST) -> ast.expr:
    return placed(ast.Name(hook_variable(name), ast.Load()), place)


def _call_hook(name: str, place: ast.AST, *operands: ast.expr) -> ast.Call:
    return _at(ast.Call(_hook(name, place), list(operands), []), place)


def _at(node: Node, model: Any) -> Node:
    """`placed`, but with the whole range of `model`, which tracebacks underline."""
    vars(placed(node, model)).update(
        end_lineno=model.end_lineno, end_col_offset=model.end_col_offset
    )
    return node


def _made(node: ast.expr) -> ast.expr:
    return _call_hook(
        "made", node, placed(literal((*site_of(node), type(node).__name__)), node), node
    )


def _unpacked(value: ast.expr, targets: list[Any]) -> ast.expr:
    """The hook gives one value for each target, so a starred one loses its star."""
    counts: tuple[int, int | None] = len(targets), None
    for at, target in enumerate(targets):
        if isinstance(target, ast.Starred):
            targets[at], counts = target.value, (at, len(targets) - at - 1)
    return _call_hook("unpacked", value, value, *(placed(literal(n), value) for n in counts))


def _is_list(node: ast.expr) -> bool:
    """Is it spelled as a new list?"""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult):
        return _is_list(node.left) or _is_list(node.right)
    return isinstance(node, ast.List | ast.ListComp)


def _is_literal(node: ast.AST) -> bool:
    is_compound = isinstance(node, ast.Tuple | ast.UnaryOp | ast.BinOp)
    return all(map(_is_literal, children(node))) if is_compound else type(node) is ast.Constant


def _is_hook(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == HOOKS_NAME


class _Rewriter(Transformer):
    def __init__(self, file: str) -> None:
        self.file = file
        self.scopes: list[Scope] = []
        self.classes: list[Scope] = []

    def _is_outside(self, name: str) -> bool:
        """Is this a global, a built-in, or a variable that the whole function closes over?"""
        if name.startswith(HOOK_PREFIX) or name == "__debug__":
            return False
        for scope in reversed(self.scopes):
            is_class = any(scope is each for each in self.classes)
            if is_class and name == "__class__":
                return False
            is_visible = not is_class or scope is self.scopes[-1]
            if is_visible and (name in scope.locals or name in scope.globals):
                return name in scope.globals
        return True

    def _all(self, nodes: list[Any]) -> list[Any]:
        return [node and self.visit(node) for node in nodes]

    def _require_local(self, name: str | None, node: Any) -> None:
        if name and self.scopes and self._is_outside(name):
            raise UnsupportedError(
                f"{name!r} belongs to an outer scope, and can only be bound by an assignment.",
                "Bind a local name here, and then assign that.",
                where=SourceLine(self.file, node.lineno),
            )

    def _visit_decorators(self, node: Any) -> None:
        self._require_local(node.name, node)
        decorators = self._all(node.decorator_list)
        node.decorator_list = [_call_hook("decorator", each, each) for each in decorators]

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        is_lambda, given = isinstance(node, ast.Lambda), node.args
        if not is_lambda:
            self._visit_decorators(node)
        given.defaults, given.kw_defaults = self._all(given.defaults), self._all(given.kw_defaults)
        self.scopes.append(scope_of(node))
        self.scopes[-1].locals.update(type_parameter_names(node))
        node.body = self.visit(node.body) if is_lambda else self._all(node.body)
        self.scopes.pop()
        return node  # type: ignore[no-any-return]

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._visit_decorators(node)
        if parameters := type_parameter_names(node):
            self.scopes.append(Scope.of([], parameters))
        node.bases, node.keywords = self._all(node.bases), self._all(node.keywords)
        self.scopes.append(Scope.of(node.body))
        self.classes.append(self.scopes[-1])
        node.body = self._all(node.body)
        del self.scopes[-2 if parameters else -1 :]
        return node

    def visit_TypeAlias(self, node: Any) -> ast.AST:
        self._require_local(node.name.id, node)
        self.scopes.append(Scope.of([], type_parameter_names(node)))
        node.value = self.visit(node.value)
        self.scopes.pop()
        return node  # type: ignore[no-any-return]

    def visit_GeneratorExp(self, node: Any) -> Any:
        outermost = node.generators[0]  # its iterable is evaluated outside the comprehension
        iterable, outermost.iter = self.visit(outermost.iter), ast.Constant(None)
        self.scopes.append(Scope.of([each.target for each in node.generators]))
        self.generic_visit(node)
        self.scopes.pop()
        outermost.iter = iterable
        return node

    visit_SetComp = visit_DictComp = visit_GeneratorExp

    def visit_ListComp(self, node: Any) -> ast.expr:
        return _made(self.visit_GeneratorExp(node))

    def visit_List(self, node: ast.List) -> ast.expr:
        self.generic_visit(node)
        return _made(node) if isinstance(node.ctx, ast.Load) else node

    def visit_Dict(self, node: ast.Dict) -> Any:
        if None in node.keys or all(type(each) is ast.Constant for each in node.keys):
            return _made(self.generic_visit(node))
        pairs: Any = zip(node.keys, node.values, strict=True)
        return self._collected("dict", [ast.Tuple(list(each), ast.Load()) for each in pairs], node)

    def visit_Set(self, node: ast.Set) -> Any:
        if all(type(each) is ast.Starred or _is_literal(each) for each in node.elts):
            return _made(self.generic_visit(node))  # Python fills it from a frozenset
        return self._collected("set", node.elts, node)

    def _collected(self, kind: str, items: list[ast.expr], node: ast.expr) -> Any:
        return self.visit(placed(call_hook("collected", kind, ast.Tuple(items, ast.Load())), node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        is_list = _is_list(node)
        self.generic_visit(node)
        if is_list and isinstance(node.op, ast.Mult):
            position = placed(literal((*site_of(node), "*")), node)
            return _call_hook("repeated", node, position, node.left, node.right)
        return _made(node) if is_list else node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        is_sum = isinstance(getattr(node.value, "op", None), ast.Add) and not _is_list(node.value)
        is_combined = isinstance(getattr(node.value, "op", None), _SET_OPERATORS)
        self.generic_visit(node)
        node.value = _made(node.value) if is_sum or is_combined else node.value
        match node.targets:
            case [ast.Tuple(targets) | ast.List(targets)] if type(node.value) is not ast.Tuple:
                node.value = _unpacked(node.value, targets)
        return node

    def visit_Name(self, node: ast.Name, hook: str = "names") -> ast.expr:
        if not self._is_outside(node.id):
            return node
        return _at(ast.Attribute(_hook(hook, node), node.id, node.ctx), node)

    def visit_Attribute(self, node: ast.Attribute, hook: str = "dot") -> ast.expr:
        if not _is_hook(node.value):
            is_append = node.attr == "append" and isinstance(node.ctx, ast.Load)
            owner = self._unread(node.value) if is_append else self.visit(node.value)
            node.value = _call_hook(hook, node.value, owner)
        return node

    def _unread(self, node: ast.expr) -> Any:
        """An expression whose value, if it is an outside container, need not be copied."""
        if isinstance(node, ast.Name):
            return self.visit_Name(node, "unread")
        if isinstance(node, ast.Attribute):
            return self.visit_Attribute(node, "dot_unread")
        return self.visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        is_read = isinstance(node.ctx, ast.Load)
        owner = self._unread(node.value) if is_read else self.visit(node.value)
        if is_read and not isinstance(node.slice, ast.Constant | ast.Slice | ast.Tuple):
            return _call_hook("item", node, owner, self.visit(node.slice))
        node.value, node.slice = _call_hook("at", node.value, owner), self.visit(node.slice)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        is_control = isinstance(node.func, ast.Attribute) and _is_hook(node.func.value)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        self.generic_visit(node)
        match node:
            case ast.Call(function, [ast.Starred(items)], []) if name in ("zip", "chain"):
                return _call_hook("starred", node, function, items)
        if not is_control:
            node.func, node.args = _hook("call", node), [node.func, *node.args]
        return _made(node) if name in _MAKE_CONTAINERS else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Compare(left, [relation], [right]):
                name = placed(ast.Constant(type(relation).__name__), node)
                return _call_hook("compare", node, name, left, right)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self._require_local(node.name, node)
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_call_hook("handler", node)), node))
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        self._require_local(node.target.id, node)
        node.value = self.visit(node.value)
        return node

    def visit_alias(self, node: ast.alias) -> ast.AST:
        self._require_local(bound_name(node), node)
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        """`from config import rate` is a read of `config.rate`, so it is made again by hook."""
        self.generic_visit(node)
        module = ast.Constant("." * node.level + (node.module or ""))
        reads = [
            ast.Assign(
                [ast.Name(each.asname or each.name, ast.Store())],
                _call_hook("imported", node, _hook("names", node), module, ast.Constant(each.name)),
            )
            for each in node.names
        ]
        return placed(ast.If(ast.Constant(True), [node, *reads], []), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.target, node.value = self._all([node.target, node.value])
        return node

    def visit_MatchClass(self, node: ast.MatchClass) -> ast.AST:
        node.patterns, node.kwd_patterns = self._all(node.patterns), self._all(node.kwd_patterns)
        if isinstance(node.cls, ast.Name):  # Python allows only a dotted name here
            node.cls = self.visit_Name(node.cls)
        return node
