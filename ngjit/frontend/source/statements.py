"""Turn the bodies of loops and branches into nested functions, which hooks run or trace.

if x > 0:               def then():
    y = x                   nonlocal y
                            y = x
                        branch(site, x > 0, then, None, dead)
"""

from __future__ import annotations

import ast
import copy
import itertools
import sys
from collections.abc import Sequence
from typing import Any

from ngjit.frontend.source.chains import flatten_chains
from ngjit.frontend.source.expressions import (
    ExpressionLowering,
    deferred_exception,
    deferred_text,
    site_of,
    use_of_exception,
)
from ngjit.frontend.source.jumps import JumpLowering
from ngjit.frontend.source.liveness import Liveness
from ngjit.frontend.source.nodes import (
    assign,
    bound_names,
    call_hook,
    define,
    hook,
    literal,
    load,
    negated,
    own_nodes,
    parameter_names,
    placed,
    read_names,
    scope_of,
    thunk,
)
from ngjit.frontend.source.patterns import tested_paths

_ITEM = "_ngjit_item"


def lower_statements(function: ast.FunctionDef) -> set[str]:
    """Rewrite `function`, but not those nested in it. Gives the variables that may hold marks."""
    _defer_messages(function)
    flatten_chains(function)
    jumps = JumpLowering(function)
    jumps.run()
    flatten_chains(function)  # a run of `if ...: return` has now become a chain
    lowering = _StatementLowering(function, jumps.stop_flags)
    unbound = sorted(lowering.locals - set(parameter_names(function)))
    start = [each for name in unbound for each in assign([name], call_hook("Unbound", name))]
    start = lowering.declarations(lowering.nonlocals) + start
    documentation = function.body[: ast.get_docstring(function) is not None]
    body = lowering.block(function.body[len(documentation) :])
    function.body = documentation + [placed(each, function) for each in start] + body
    return lowering.locals | lowering.nonlocals


def keep_as_written(node: ast.Try | ast.TryStar) -> ast.stmt:
    """Python runs this `try` while tracing, so no run-time exception may need its handlers."""
    classes = ast.Tuple(list(map(_classes_of, node.handlers)), ast.Load())
    watch = ast.withitem(call_hook("uncompiled", site_of(node), classes))
    node.body = [placed(ast.With([watch], node.body), node)]
    return node


def _classes_of(handler: ast.ExceptHandler) -> ast.expr:
    return thunk(copy.deepcopy(handler.type) or hook("BaseException"))


def _defer_messages(function: ast.FunctionDef) -> None:
    """The `message = f"..."` just before `raise Error(message)` is part of that statement."""
    for node in own_nodes(function.body):
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            for pair in itertools.pairwise(block if isinstance(block, list) else ()):
                match pair:
                    case ast.Assign(targets=[ast.Name(id=name)]) as text, ast.Raise() as raised:
                        if name in read_names(raised):
                            text.value = deferred_text(text.value)


class _StatementLowering:
    def __init__(
        self, function: ast.FunctionDef, stop_flags: dict[ast.For, tuple[str, ...]]
    ) -> None:
        self.locals, self._globals, self.nonlocals = scope_of(function)
        self._stop_flags = stop_flags
        self._liveness = Liveness(function, {loop: flags[0] for loop, flags in stop_flags.items()})
        self._expressions = ExpressionLowering(self.locals)
        self._numbers = itertools.count()

    def declarations(self, shared: set[str]) -> list[ast.stmt]:
        groups = ((ast.Global, self._globals), (ast.Nonlocal, shared - self._globals))
        return [kind(sorted(names)) for kind, names in groups if names]

    def block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        return [placed(each, node) for node in block for each in self._statement(node)]

    def _outline(self, block: Sequence[ast.stmt], *names: str, shares: str = "") -> ast.FunctionDef:
        shared = bound_names(block) | ({shares} if shares else set())
        body = self.declarations(shared) + (self.block(block) or [ast.Pass()])
        return define(f"_ngjit_block_{next(self._numbers)}", body, *names)

    def _dead(self, node: ast.stmt) -> tuple[str, ...]:
        return tuple(sorted((bound_names([node]) & self.locals) - self._liveness.live[node]))

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.If():
                return self._branch(node, self._dead(node))
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Assert():
                return self._assert(node)
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With():
                return self._with(node)
            case ast.Match():
                subject = self._expressions.visit(node.subject)
                node.subject = placed(
                    call_hook("match_subject", subject, *tested_paths(node)), node
                )
                for case in node.cases:
                    case.body = self.block(case.body)
                return [node]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return [node]
            case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                return [ast.Pass()]
            case ast.AnnAssign(value=ast.expr() as value):  # a nonlocal cannot be annotated
                node = placed(ast.Assign([node.target], value), node)
            case ast.Raise(exc=ast.expr() as exception):
                node.exc = deferred_exception(exception)
            case ast.Delete():
                return [each for target in node.targets for each in self._delete(target)]
        return [self._expressions.visit(node)]  # type: ignore[list-item]

    def _delete(self, target: ast.expr) -> list[ast.stmt]:
        if isinstance(target, ast.Name) and target.id in self.locals:
            return [
                ast.Expr(load(target.id)),
                *assign([target.id], call_hook("Unbound", target.id)),
            ]
        return [ast.Delete([self._expressions.visit(target)])]  # type: ignore[list-item]

    def _branch(self, node: ast.If, dead: tuple[str, ...]) -> list[ast.stmt]:
        sides = [self._outline(node.body), self._outline(node.orelse)]
        test = self._expressions.condition(node.test)
        names = [load(side.name) for side in sides]
        return [*sides, ast.Expr(call_hook("branch", site_of(node), test, *names, dead))]

    def _assert(self, node: ast.Assert) -> list[ast.stmt]:
        if sys.flags.optimize:
            return [ast.Pass()]
        error = ast.Call(hook("AssertionError"), [node.msg] if node.msg else [], [])
        return self._branch(placed(ast.If(negated(node.test), [ast.Raise(error)], []), node), ())

    def _loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        overwritten = self._liveness.overwritten[node] & bound_names([node])
        facts = (self._dead(node), tuple(sorted(overwritten)))
        if isinstance(node, ast.While):
            body, test = self._outline(node.body), self._expressions.condition(node.test)
            run = call_hook("while_loop", site_of(node), thunk(test), load(body.name), facts)  # type: ignore[arg-type]
            return [body, ast.Expr(run)]
        flags = self._stop_flags.get(node, ("",))
        take_item = placed(ast.Assign([node.target], load(_ITEM)), node)
        body = self._outline([take_item, *node.body], _ITEM, shares=flags[0])
        is_named = isinstance(node.iter, ast.Name | ast.Attribute | ast.Subscript)
        is_named &= getattr(node.iter, "attr", None) != "flat"  # which is a new iterator each time
        items = self._expressions.visit(node.iter)
        run = call_hook("for_loop", site_of(node), items, load(body.name), facts, flags, is_named)
        return [body, ast.Expr(run)]

    def _try(self, node: ast.Try | ast.TryStar) -> list[ast.stmt]:
        unread = (bound_names([node]) & self.locals) - self._liveness.after_body[node]
        facts, cleanup = (self._dead(node), tuple(sorted(unread))), node.finalbody
        if not cleanup:
            return self._except(node, facts)
        node.finalbody = []
        if node.handlers:  # as a `try` of its own, inside the one with `finally`
            self._liveness.live[node] = self._liveness.after_body[node]
        blocks = [self._outline([node] if node.handlers else node.body), self._outline(cleanup)]
        names = [load(each.name) for each in blocks]
        line, column = site_of(node)
        return [*blocks, ast.Expr(call_hook("try_finally", (line, column + 1), *names, facts))]

    def _except(self, node: ast.Try | ast.TryStar, facts: Any) -> list[ast.stmt]:
        if isinstance(node, ast.TryStar):
            node.body, node.orelse = self.block(node.body), self.block(node.orelse)
            for handler in node.handlers:
                handler.body = self.block(handler.body)
            return [keep_as_written(node)]
        blocks, clauses = [self._outline(node.body), self._outline(node.orelse)], []
        for handler in node.handlers:
            use, names = use_of_exception(handler), [handler.name] if handler.name else []
            take = [placed(each, handler) for each in assign(names, load(_ITEM))]
            drop = [x for name in names for x in assign([name], call_hook("Unbound", name))]
            blocks.append(
                self._outline([*take, *handler.body, *(placed(x, handler) for x in drop)], _ITEM)
            )
            clauses.append(
                ast.Tuple([_classes_of(handler), load(blocks[-1].name), literal(use)], ast.Load())
            )
        sides = [load(each.name) for each in blocks[:2]]
        return [*blocks, ast.Expr(call_hook("try_except", site_of(node), *sides, facts, *clauses))]

    def _with(self, node: ast.With) -> list[ast.stmt]:
        first, *rest = node.items
        dead, block = self._dead(node), node.body
        if rest:
            node.items, block = rest, [node]
        if first.optional_vars:
            block = [placed(ast.Assign([first.optional_vars], load(_ITEM)), node), *block]
        manager, body = self._expressions.visit(first.context_expr), self._outline(block, _ITEM)
        position = site_of(first.context_expr)
        return [
            body,
            ast.Expr(call_hook("with_statement", position, manager, load(body.name), dead)),
        ]
