"""A `match` that only compares with values becomes `if` and `elif`. Python runs any other."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ngjit.frontend.source.nodes import OWN_PREFIX, SCOPES, Transformer, assign, load, placed

Path = tuple[int | str | None, ...]
"""From the subject to a part of it: positions, attributes, and None for any item or attribute."""


def tested_paths(node: ast.Match) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The parts whose type or identity a pattern tests, and those that it tests for a bool."""
    found = [each for case in node.cases for each in _subpatterns(case.pattern, ())]
    untyped = (ast.MatchValue, ast.MatchAs, ast.MatchOr, ast.MatchStar)
    return (
        tuple(path for pattern, path in found if not isinstance(pattern, untyped)),
        tuple(path for pattern, path in found if type(getattr(pattern, "value", None)) is bool),
    )


def _subpatterns(pattern: ast.pattern, path: Path) -> Iterator[tuple[ast.pattern, Path]]:
    yield pattern, path
    inner: list[tuple[ast.pattern, Path]] = []
    match pattern:
        case ast.MatchAs(ast.pattern() as named):
            inner = [(named, ())]
        case ast.MatchOr(patterns):
            inner = [(each, ()) for each in patterns]
        case ast.MatchSequence(patterns) if ast.MatchStar not in map(type, patterns):
            inner = [(each, (at,)) for at, each in enumerate(patterns)]
        case ast.MatchSequence(patterns) | ast.MatchMapping(_, patterns):
            inner = [(each, (None,)) for each in patterns]
        case ast.MatchClass(_, patterns, names, named_patterns):
            inner = [(each, (None,)) for each in patterns]
            inner += [(each, (name,)) for name, each in zip(names, named_patterns, strict=True)]
    for each, step in inner:
        yield from _subpatterns(each, path + step)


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
