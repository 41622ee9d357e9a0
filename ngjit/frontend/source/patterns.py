"""Spell a `match` that only compares its subject with values as `if` and `elif`."""

from __future__ import annotations

import ast

from ngjit.frontend.source.nodes import OWN_PREFIX, SCOPES, Transformer, assign, load, placed


def _test(pattern: ast.pattern, subject: str) -> ast.expr | None:
    match pattern:
        case ast.MatchValue(value):
            return placed(ast.Compare(load(subject), [ast.Eq()], [value]), pattern)
        case ast.MatchSingleton(value):
            return placed(ast.Compare(load(subject), [ast.Is()], [ast.Constant(value)]), pattern)
        case ast.MatchAs(None, None):
            return placed(ast.Constant(True), pattern)
        case ast.MatchOr(patterns):
            tests = [test for each in patterns if (test := _test(each, subject))]
            return (
                placed(ast.BoolOp(ast.Or(), tests), pattern)
                if len(tests) == len(patterns)
                else None
            )
    return None


class MatchLowering(Transformer):
    """Apply `generic_visit` to a function. Other scopes inside it are left alone."""

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        if isinstance(node, (*SCOPES, ast.expr)):
            return node
        self.generic_visit(node)
        if not isinstance(node, ast.Match):
            return node
        subject = f"{OWN_PREFIX}subject_{node.lineno}"
        rest: list[ast.stmt] = []
        for case in reversed(node.cases):
            test = _test(case.pattern, subject)
            if test is None:
                return node
            test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
            rest = [placed(ast.If(test, case.body, rest), case.pattern)]
        return [placed(each, node) for each in assign([subject], node.subject)] + rest
