"""Spell `sum(f(i) for i in items)` and `np.array([...])` as loops, which need no unrolling.

The loop is a nested function, defined just before the statement. The generator stays too, and the
`fold` hook chooses between them once it has seen the function and `items`.
"""

from __future__ import annotations

import ast
import copy
import itertools
from typing import Any

from ngjit.frontend.source.expressions import site_of
from ngjit.frontend.source.nodes import (
    COMPREHENSIONS,
    HOOKS_NAME,
    OWN_PREFIX,
    Transformer,
    all_nodes,
    call_hook,
    define,
    load,
    placed,
    thunk,
)

# For each built-in: what comes before the loop, what it does with each `_value`, and what follows.
_EXTREME = (
    f"_seen = False; _best = {HOOKS_NAME}.IRRELEVANT",
    "if not _seen or _value {} _best: _seen = True; _best = _value",
    "if not _seen: _function(())\nreturn _best",
)
_FOLDS = {
    "sum": (
        "_total = 0; _error = 0.0",
        f"_total, _error = {HOOKS_NAME}.add_to_sum(_total, _error, _value)",
        f"return {HOOKS_NAME}.finish_sum(_total, _error)",
    ),
    "any": ("", "if _value: return True", "return False"),
    "all": ("", "if not _value: return False", "return True"),
    "min": tuple(part.format("<") for part in _EXTREME),
    "max": tuple(part.format(">") for part in _EXTREME),
    "list": ("", "_function(_value)", ""),
    "generator": ("", f"if {HOOKS_NAME}.give(_function, _value): return", ""),
    "array": ("_rows = None", "_rows = _function(_rows, _number, _value)", "return _rows"),
}
_BUILT_IN_FOLDS = ("sum", "any", "all", "min", "max")
FOLDED = COMPREHENSIONS
# These take all the items of a generator expression at once.
_COLLECTORS = ("list", "sorted", "deque", "set", "dict", "Counter", "min", "max", "sum")
_COLLECTING_ATTRIBUTES = ("join", "deque", "Counter")
# These may stop early, or change what the generator reads.
_LAZY_CONSUMERS = ("next", "tuple", "extend", "extendleft", "update", "fromiter")
_ITEMS = f"{OWN_PREFIX}items"


def _statements(template: str) -> list[ast.stmt]:
    """Parsed with no positions, and with names that cannot clash with the user's."""
    module = ast.parse(template)
    for node in all_nodes(module):
        for position in node._attributes:
            delattr(node, position)
        if isinstance(node, ast.Name) and node.id != HOOKS_NAME:
            node.id = OWN_PREFIX + node.id.lstrip("_")
    return module.body


def _as_function(name: str, fold: str, generator: Any) -> ast.FunctionDef:
    before, body, after = map(_statements, _FOLDS[fold])
    if fold not in ("any", "all", "generator"):  # no other name can need the rest of the items
        first = generator.generators[0]
        first.iter = placed(call_hook("read", first.iter), first.iter)
    if fold == "array":
        (clause,) = generator.generators
        number = ast.Name(f"{OWN_PREFIX}number", ast.Store())
        clause.target = placed(ast.Tuple([number, clause.target], ast.Store()), clause.target)
        clause.iter = placed(call_hook("numbered", clause.iter), clause.iter)
        if isinstance(generator.elt, ast.ListComp):
            generator.elt = placed(call_hook("array", generator.elt), generator.elt)
    body.insert(0, ast.Assign([ast.Name(f"{OWN_PREFIX}value", ast.Store())], generator.elt))
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = [placed(ast.If(test, body, []), test)]
        body = [placed(ast.For(clause.target, clause.iter, body, []), clause.target)]
    return define(name, [*before, *body, *after], f"{OWN_PREFIX}function", _ITEMS)


def _binds(node: ast.expr) -> bool:
    return any(isinstance(each, ast.NamedExpr) for each in all_nodes(node))


def _fold_name(call: ast.Call) -> str | None:
    match call:
        case ast.Call(ast.Name(name), [ast.GeneratorExp()], []) if name in _BUILT_IN_FOLDS:
            return name
        case ast.Call(ast.Name("sum" | "min" | "max" as name), [ast.ListComp()], []):
            return name
        case ast.Call(
            ast.Attribute(ast.Name(), "array" | "asarray") | ast.Name("array" | "asarray"),
            [ast.ListComp(generators=[ast.comprehension(ifs=[])])],
            [],
        ):
            return "array"
    return None


class FoldLowering(Transformer):
    """Apply `generic_visit` to a function. Other scopes inside it are left alone."""

    def __init__(self) -> None:
        self._definitions: list[ast.stmt] = []
        self._numbers = itertools.count()

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        is_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        is_scope |= isinstance(node, (ast.Lambda, ast.arguments, *COMPREHENSIONS))
        if is_scope and type(node) not in (ast.ListComp, ast.SetComp, ast.DictComp):
            return node
        if not isinstance(node, ast.stmt):
            return super().visit(node)  # type: ignore[no-any-return]
        outer, self._definitions = self._definitions, []
        self.generic_visit(node)
        own, self._definitions = self._definitions, outer
        return [*own, node]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        fold = _fold_name(node)
        if fold and not _binds(node):
            return placed(self._fold(node, fold, node.args[0]), node)
        match node:
            case ast.Call(function, [ast.GeneratorExp(item, clauses) as generator, *_]) if (
                getattr(function, "id", None) in _COLLECTORS
                or getattr(function, "attr", None) in _COLLECTING_ATTRIBUTES
            ):
                node.args[0] = ast.copy_location(ast.ListComp(item, clauses), generator)
            case ast.Call(
                ast.Name(name) | ast.Attribute(attr=name), [ast.GeneratorExp() as generator, *_]
            ) if name in _LAZY_CONSUMERS and not _binds(generator):
                items, as_loop = self._as_loop(generator, "generator", generator)
                made = call_hook("generator_over", thunk(generator, _ITEMS), as_loop, items)
                node.func, rest = self.visit(node.func), node.args[1:]  # type: ignore[assignment]
                node.args = [placed(made, generator), *map(self.visit, rest)]  # type: ignore[list-item]
                node.keywords = list(map(self.visit, node.keywords))  # type: ignore[arg-type]
                return node
        return self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        if _binds(node):
            return node
        is_plain = len(node.generators) == 1 and not node.generators[0].ifs
        items, as_loop = self._as_loop(node, "list", node)
        forms = as_loop, thunk(node, _ITEMS)
        return placed(call_hook("listed", site_of(node), is_plain, items, *forms), node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        return self._collected("set", node.elt, node)

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        return self._collected("dict", ast.Tuple([node.key, node.value], ast.Load()), node)

    def _collected(self, kind: str, item: ast.expr, node: Any) -> ast.expr:
        items = self.visit_ListComp(placed(ast.ListComp(item, node.generators), node))
        return placed(call_hook("collected", kind, items), node)

    def _fold(self, call: ast.Call, fold: str, generator: Any) -> ast.expr:
        items, as_loop = self._as_loop(call, fold, generator)
        if fold == "array":
            call.args = [self.visit_ListComp(generator)]
        forms = as_loop, thunk(call, _ITEMS)
        return call_hook("fold", site_of(call), fold, copy.deepcopy(call.func), items, *forms)

    def _as_loop(self, place: ast.expr, fold: str, generator: Any) -> tuple[Any, ast.expr]:
        """Take the items out of the generator, and give them with the function that is its loop."""
        name, first = f"{OWN_PREFIX}fold_{next(self._numbers)}", generator.generators[0]
        items, first.iter = first.iter, placed(load(_ITEMS), place)
        self._definitions.append(placed(_as_function(name, fold, copy.deepcopy(generator)), place))
        return self.visit(items), load(name)
