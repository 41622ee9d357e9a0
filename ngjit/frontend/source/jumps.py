"""Replace `break`, `continue` and early `return` by flags, since `scf` has no jumps.

for x in xs:                stop = False
    if x < 0:               for x in xs:  # until stop
        break                   if x < 0:
    total += x                      stop = True
                                else:
                                    total += x
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from ngjit.frontend.source.liveness import Liveness
from ngjit.frontend.source.nodes import (
    RESULT,
    assign,
    bound_names,
    children,
    hook,
    load,
    negated,
    own_nodes,
    placed,
    scope_of,
)

_RETURNED = "_ngjit_returned"
Jumps = set[type[ast.AST]]


def escaping_jumps(block: Sequence[ast.AST]) -> Jumps:
    """The kinds of jump that can leave the block."""
    found: Jumps = set()
    for node in block:
        if isinstance(node, ast.Break | ast.Continue | ast.Return):
            found.add(type(node))
        elif isinstance(node, ast.For | ast.While):
            found |= escaping_jumps(node.body) & {ast.Return} | escaping_jumps(node.orelse)
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            found |= escaping_jumps(children(node))
    return found


def _never_ends(block: Sequence[ast.stmt]) -> bool:
    """Does every path through the block jump or raise?"""
    match block:
        case [*_, ast.Break() | ast.Continue() | ast.Return() | ast.Raise()]:
            return True
        case [*_, ast.If() as last]:
            return _never_ends(last.body) and _never_ends(last.orelse)
        case [*_, ast.While(test=ast.Constant(value=test)) as last] if test:
            return ast.Break not in escaping_jumps(last.body)
        case [*_, ast.For() | ast.While() as last]:
            return ast.Break not in escaping_jumps(last.body) and _never_ends(last.orelse)
        case [*_, ast.Try() as last]:
            paths = [last.body + last.orelse, *(handler.body for handler in last.handlers)]
            return all(map(_never_ends, paths))
    return False


@dataclass
class _Level:
    """The function, or a loop in it."""

    skip: str  # the flag that passes over the rest of the body
    stop: str  # the flag that ends the loop
    assigned: set[str]


class JumpLowering:
    def __init__(self, function: ast.FunctionDef) -> None:
        # For each loop: the flag that ends it, and then the others that every way out sets.
        self.stop_flags: dict[ast.For, tuple[str, ...]] = {}
        self._function, self._locals = function, scope_of(function).locals
        self._levels = [_Level(_RETURNED, _RETURNED, bound_names(function.body))]
        self._loop_count = 0
        nested = [each for each in function.body if not isinstance(each, ast.Return)]
        self._returns_early = ast.Return in escaping_jumps(nested)
        if self._returns_early and not _never_ends(function.body):
            function.body.append(placed(ast.Return(None), function.body[-1]))
        leaves_loop = any(type(n) in (ast.Break, ast.Continue) for n in own_nodes(function.body))
        self._live = Liveness(function, {}).live if leaves_loop or self._returns_early else {}

    def run(self) -> None:
        function = self._function
        if not self._returns_early:
            function.body = self._block(function.body)
            return
        last = function.body[-1]
        start = assign([_RETURNED], False) + assign([RESULT], hook("IRRELEVANT"))
        function.body = [
            *(placed(each, function) for each in start),
            *self._block(function.body),
            placed(ast.Return(load(RESULT)), last),
        ]

    def _block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for position, node in enumerate(block):
            jumps, rest = escaping_jumps([node]), list(block[position + 1 :])
            if jumps and isinstance(node, ast.If):
                # What follows a side that always jumps joins the other side, and needs no flag.
                if _never_ends(node.body):
                    node.orelse, rest = node.orelse + rest, []
                elif _never_ends(node.orelse):
                    node.body, rest = node.body + rest, []
            if jumps and _never_ends([node]):
                rest = []
            lowered += [placed(each, node) for each in self._statement(node)]
            if jumps:
                return lowered + self._unless(self._levels[-1].skip, rest)
        return lowered

    def _unless(self, flag: str, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        if not block:
            return []
        guard = placed(ast.If(negated(load(flag)), self._block(block), []), block[0])
        guard.col_offset = 0  # a site of its own, apart from that of the first statement
        return [guard]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.Return() if self._returns_early:
                return assign([RESULT], node.value) + self._jump(node, self._levels[0])
            case ast.Break() | ast.Continue():
                return self._jump(node, self._levels[-1])
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.If():
                node.body, node.orelse = self._block(node.body), self._block(node.orelse)
            case ast.With():
                node.body = self._block(node.body)
            case ast.Match():
                for case in node.cases:
                    case.body = self._block(case.body)
            case ast.Try() | ast.TryStar():
                self._try(node)
        return [node]

    def _flags(self, jumps: Jumps) -> set[str]:
        """The flags that these jumps set."""
        inner = self._levels[-1]
        left = self._levels if ast.Return in jumps else [inner] if ast.Break in jumps else []
        flags = {flag for level in left for flag in (level.skip, level.stop)}
        return flags | {inner.skip} if jumps else flags

    def _jump(self, node: ast.stmt, left: _Level) -> list[ast.stmt]:
        """Variables that are dead where the jump lands must not hinder merges on the way there."""
        dead = (left.assigned & self._locals) - self._live[node]
        return assign(self._flags({type(node)}), True) + assign(dead, hook("IRRELEVANT"))

    def _loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        jumps = escaping_jumps(node.body)
        self._loop_count += 1
        stop = f"_ngjit_stop_{self._loop_count}"
        skip = f"_ngjit_skip_{self._loop_count}" if ast.Continue in jumps else stop
        self._levels.append(_Level(skip, stop, bound_names(node.body)))
        reset = [placed(each, node) for each in assign(self._flags(jumps), False)]
        node.body = reset + self._block(node.body)
        self._levels.pop()
        orelse, node.orelse = node.orelse, []
        if jumps <= {ast.Continue}:
            return [node, *self._block(orelse)]
        if isinstance(node, ast.For):
            outer = set() if ast.Break in jumps else self._flags({ast.Return})
            self.stop_flags[node] = (stop, *sorted(outer))
        else:
            node.test = placed(ast.BoolOp(ast.And(), [negated(load(stop)), node.test]), node)
        return [*assign([stop], False), node, *self._unless(stop, orelse)]

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        jumps = escaping_jumps(node.body)
        node.body, node.finalbody = self._block(node.body), self._block(node.finalbody)
        skip = self._levels[-1].skip
        node.orelse = self._unless(skip, node.orelse) if jumps else self._block(node.orelse)
        for handler in node.handlers:  # an exception on the way out cancels a jump
            cancel = [placed(each, handler) for each in assign(self._flags(jumps), False)]
            handler.body = cancel + self._block(handler.body)


def jumps_from_finally(nodes: Sequence[ast.AST]) -> bool:
    """Such a jump discards an exception in flight, which flags cannot express."""
    tries = [node for node in nodes if isinstance(node, ast.Try | ast.TryStar)]
    return any(escaping_jumps(node.finalbody) for node in tries)
