"""Finding the source of a running function, and proving that it is the source of that code."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import linecache
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any

from ngjit.frontend.source.nodes import children, define, placed
from ngjit.immutable import immutable
from ngjit.quiet import warnings_ignored

_FUTURE_FLAGS = __future__.annotations.compiler_flag
# How a call is spelled depends on whether the module imported the name before the dot.
_CALL_SPELLING = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


@immutable()
class Definition:
    """A function's syntax tree, without the decorators and defaults that ran long ago."""

    node: ast.FunctionDef | ast.Lambda
    class_name: str | None  # of the innermost class around it, which mangles private names

    def module(self, free_names: Sequence[str], imported: Sequence[str] = ()) -> ast.Module:
        """A module that defines the function where `free_names` are closure variables."""
        statements: list[ast.stmt]
        if isinstance(self.node, ast.Lambda):
            statements = [ast.Expr(self.node)]
        else:
            is_global = self.node.name not in free_names
            statements = [*[ast.Global([self.node.name])] * is_global, self.node]
        scope: Any = define("enclosing", statements, *free_names)
        if self.class_name is not None:
            fields: dict[str, Any] = {"decorator_list": [], "type_params": []}
            scope = ast.ClassDef(self.class_name, [], [], [scope], **fields)
        imports = [ast.Import([ast.alias(name)]) for name in imported]
        return placed(ast.Module([*imports, scope], []), self.node)


def compile_function(module: ast.Module, like: types.CodeType) -> types.CodeType:
    """The code of the function in a definition's module. Nothing is run."""
    with warnings_ignored():  # the user has seen them
        code = compile(module, like.co_filename, "exec", like.co_flags & _FUTURE_FLAGS, True)
    while code.co_name != "enclosing":
        code = _inner_code(code)
    return _inner_code(code)


def _inner_code(code: types.CodeType) -> types.CodeType:
    return next(each for each in code.co_consts if isinstance(each, types.CodeType))


def find_definition(function: types.FunctionType) -> Definition | None:
    """A new tree that compiles to the function's very code, if its source is to be found."""
    code, namespace = function.__code__, function.__globals__
    imported = [name for name in code.co_names if type(namespace.get(name)) is types.ModuleType]
    for text in _texts(code, namespace):
        for position, found in enumerate(_definitions(text, code)):
            if _has_pytest_asserts(code):
                module = _definitions(text, code)[position].module(code.co_freevars, imported)
                sys.modules["_pytest.assertion.rewrite"].rewrite_asserts(module, text.encode())
            else:
                module = found.module(code.co_freevars, imported)
            try:
                if _is_same_code(compile_function(module, code), code):
                    return found
            except SyntaxError:  # other code, with other closure variables
                pass
    return None


def _texts(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[str]:
    file = code.co_filename
    lines = linecache.getlines(file, namespace)
    yield _statement_around(lines, code.co_firstlineno)
    if file == "<string>":  # `python -c`
        yield from sys.orig_argv[1:]
    yield "".join(lines)
    linecache.checkcache(file)  # the module may have been edited and reloaded
    yield "".join(linecache.getlines(file, namespace))


def _statement_around(lines: Sequence[str], line: int) -> str:
    """A guess at the top-level statement that holds a line, which spares parsing a long file."""

    def starts_one(at: int) -> bool:
        return lines[at][:1].isidentifier() or lines[at].startswith("@")

    if line > len(lines):
        return ""
    first = next(filter(starts_one, range(line - 1, -1, -1)), 0)
    header = next((at for at in range(first, len(lines)) if lines[at][:1].isidentifier()), first)
    end = next(filter(starts_one, range(header + 1, len(lines))), len(lines))
    return "\n" * first + "".join(lines[first:end])


def _definitions(text: str, code: types.CodeType) -> list[Definition]:
    """The functions in the text that have this code's name and first line."""
    try:
        with warnings_ignored():
            module = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    found, line = [], code.co_firstlineno
    pending: list[tuple[Any, str | None]] = [(module, None)]
    for node, class_name in pending:
        if hasattr(node, "lineno"):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            if not first <= line <= node.end_lineno:
                continue
            is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
            if is_function and (getattr(node, "name", "<lambda>"), first) == (code.co_name, line):
                found.append(Definition(_bare(node), class_name))
        inner_class = node.name if isinstance(node, ast.ClassDef) else class_name
        pending += [(child, inner_class) for child in children(node)]
    return found


def _bare(function: Any) -> Any:
    bare, given = copy.copy(function), copy.copy(function.args)
    bare.args, given.defaults, given.kw_defaults = given, [], [None] * len(given.kwonlyargs)
    for parameter in children(given):
        parameter.annotation = None
    if isinstance(function, ast.FunctionDef):
        bare.decorator_list, bare.returns, bare.type_params = [], None, []
    return bare


def _has_pytest_asserts(code: types.CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return "@pytest_ar" in code.co_names or any(map(_has_pytest_asserts, inner))


def _is_same_code(first: types.CodeType, second: types.CodeType) -> bool:
    fields = ("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_varnames", "co_names")
    if any(getattr(first, field) != getattr(second, field) for field in fields):
        return False
    if len(first.co_consts) != len(second.co_consts) or first.co_freevars != second.co_freevars:
        return False
    if not all(map(_is_same_constant, first.co_consts, second.co_consts)):
        return False
    return first.co_code == second.co_code or _instructions(first) == _instructions(second)


def _is_same_constant(first: Any, second: Any) -> bool:
    if isinstance(first, types.CodeType) and isinstance(second, types.CodeType):
        return _is_same_code(first, second)
    if isinstance(first, frozenset) and isinstance(second, frozenset):
        return set(map(repr, first)) == set(map(repr, second))
    if isinstance(first, str) and isinstance(second, str):
        # The qualified name of a local class starts with those of the scopes around it.
        return first.rpartition(".<locals>.")[2] == second.rpartition(".<locals>.")[2]
    return repr(first) == repr(second)


def _instructions(code: types.CodeType) -> list[tuple[str, Any]]:
    """The bytecode, with the spelling of calls evened out and jumps counted in instructions."""
    kept: list[dis.Instruction] = []
    positions = {}
    for instruction in dis.get_instructions(code):
        positions[instruction.offset] = len(kept)
        if instruction.opname not in _CALL_SPELLING:
            kept.append(instruction)

    def operand(instruction: dis.Instruction) -> Any:
        if instruction.opcode in dis.hasjrel:
            return positions[instruction.argval]
        return instruction.argval if instruction.opcode in dis.hasname else instruction.arg

    return [(each.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(each)) for each in kept]
