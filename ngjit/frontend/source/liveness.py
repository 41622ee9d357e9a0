"""Which variables may still be read. Only those are merged after a branch or carried by a loop."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from ngjit.frontend.source.nodes import (
    OWN_PREFIX,
    SCOPES,
    bound_names,
    own_nodes,
    parameter_names,
    read_names,
    scope_of,
)

Names = frozenset[str]
_CONSUMERS = ("sum", "min", "max", "any", "all", "tuple", "list", "sorted")


class Liveness:
    """A backward analysis of one function. `stop_flags` names the flag that ends each `for`."""

    def __init__(self, function: ast.FunctionDef, stop_flags: Mapping[ast.For, str]) -> None:
        self.live: dict[ast.stmt, Names] = {}
        """After a compound statement, between the iterations of a loop, or where a jump lands."""
        self.overwritten: dict[ast.stmt, Names] = {}
        """Live between the iterations of a loop, but assigned by each before it is read."""
        self.after_body: dict[ast.stmt, Names] = {}
        """Wherever the body of a `try` ends or raises."""
        self._stop_flags = stop_flags
        self._targets: dict[type[ast.AST], Names] = {}
        # Closures, and the handlers of the enclosing `try` statements, may read these at any time.
        self._pinned = Names(_captured_names(function) | scope_of(function).nonlocals)
        self._block(function.body, Names())

    def _block(self, block: Sequence[ast.stmt], live: Names) -> Names:
        for statement in reversed(block):
            live = self._statement(statement, live | self._pinned)
        return live | self._pinned

    def _statement(self, node: ast.stmt, live: Names) -> Names:
        match node:
            case ast.If():
                self.live[node] = live
                sides = self._block(node.body, live) | self._block(node.orelse, live)
                return sides | read_names(node.test)
            case ast.For() | ast.While():
                return self._loop(node, live)
            case ast.Break() | ast.Continue() | ast.Return() | ast.Raise():
                self.live[node] = self._targets.get(type(node), Names()) | self._pinned
                return self.live[node] | read_names(node)
            case ast.Try() | ast.TryStar():
                parts = [node.body, *(each.body for each in node.handlers), node.orelse]
                later = read_names(*node.handlers, *node.orelse, *node.finalbody)
                self.live[node], self.after_body[node] = live, live | later
                return self._interruptible([*parts, node.finalbody], live | later)
            case ast.With():
                self.live[node] = live
                return self._interruptible([node.body], live) | read_names(*node.items)
            case ast.Match():
                cases = [self._block(case.body, live) for case in node.cases]
                return live.union(*cases, read_names(node))
            case ast.Assign():
                return live - bound_names(node.targets) | read_names(node)
            case ast.AnnAssign(value=ast.expr()):
                return live - bound_names([node.target]) | read_names(node)
        return live | read_names(node)

    def _interruptible(self, blocks: Sequence[Sequence[ast.stmt]], live: Names) -> Names:
        """An exception may leave these blocks at any point, and the function still go on."""
        outer = self._pinned
        jumps = [node for block in blocks for node in own_nodes(block)]
        self._pinned = live.union(*(self._targets.get(type(node), ()) for node in jumps))
        before = live.union(*(self._block(block, live) for block in blocks))
        self._pinned = outer
        return before

    def _loop(self, node: ast.For | ast.While, after: Names) -> Names:
        """A `while` tests its condition at the end of each iteration, and once before the first."""
        outer = self._targets
        between = self._block(node.orelse, after)
        if isinstance(node, ast.For):
            tested = Names([self._stop_flags[node]] if node in self._stop_flags else [])
            between |= tested | read_names(node.target)
            bound, header = bound_names([node.target]), read_names(node.iter)
        else:
            tested = Names(read_names(node.test))
            bound, header = set(), set(tested)
        for _ in range(2):  # the first round finds what is live; the second records it inside
            self._targets = {ast.Break: after, ast.Continue: between | tested}
            needed = self._block(node.body, between | tested) - bound | self._pinned
            between |= needed
        self._targets = outer
        self.live[node], self.overwritten[node] = between, between - needed - tested
        return between | header


def _captured_names(function: ast.FunctionDef) -> set[str]:
    """The names that nested functions, classes and stored generators may read at any time."""
    nodes = own_nodes(function.body)
    consumed = set(map(_consumed_generator, nodes))
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            is_fold = any(name.startswith(OWN_PREFIX) for name in parameter_names(node))
            names |= set() if is_fold else read_names(node) - scope_of(node).locals
        elif isinstance(node, (*SCOPES, ast.GeneratorExp)) and node not in consumed:
            names |= read_names(node)
    return names


def _consumed_generator(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp() as generator, *_]):
            return generator if name in _CONSUMERS else None
    return None
