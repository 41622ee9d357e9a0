"""Finding the source of a running function, and proving that it is the source of that code."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import functools
import linecache
import pickle
import sys
import types
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_FUTURE_FLAGS = __future__.annotations.compiler_flag
# How a call is spelled depends on whether the module imported the name before the dot.
_CALL_SPELLING = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


@dataclass(frozen=True)
class Definition:
    """A function's syntax tree, without the decorators and defaults that ran long ago."""

    node: ast.FunctionDef | ast.Lambda
    class_name: str | None  # of the innermost class around it, which mangles private names
    imports: Sequence[ast.stmt] = ()

    def compile(self, like: types.CodeType, free_names: Sequence[str]) -> types.CodeType:
        """Compile the function where `free_names` are closure variables. Nothing is run."""
        return _compile(self._module(free_names), like)

    def _module(self, free_names: Sequence[str]) -> ast.Module:
        statements: list[ast.stmt] = []
        if isinstance(self.node, ast.Lambda):
            statements.append(ast.Expr(self.node))
        else:
            is_global = self.node.name not in free_names
            statements += [ast.Global([self.node.name])] * is_global + [self.node]
        parameters = ast.arguments([], [*map(ast.arg, free_names)], None, [], [], None, [])
        scope = function_node("enclosing", parameters, statements)
        if self.class_name is None:
            return ast.Module([*self.imports, scope], [])
        class_: Any = ast.parse("class _: pass").body[0]
        class_.name, class_.body = self.class_name, [scope]
        return ast.Module([*self.imports, class_], [])


def function_node(name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    node: Any = ast.parse("def _(): pass").body[0]  # its fields vary with Python's version
    node.name, node.args, node.body = name, parameters, body
    return node  # type: ignore[no-any-return]


def _compile(module: ast.Module, like: types.CodeType) -> types.CodeType:
    with warnings.catch_warnings(action="ignore"):  # the user has seen them
        flags = like.co_flags & _FUTURE_FLAGS
        code = compile(ast.fix_missing_locations(module), like.co_filename, "exec", flags, True)
    while code.co_name != "enclosing":
        code = _inner_code(code)
    return _inner_code(code)


def _inner_code(code: types.CodeType) -> types.CodeType:
    return next(each for each in code.co_consts if isinstance(each, types.CodeType))


def find_definition(code: types.CodeType) -> Definition | None:
    """A definition of the caller's own that compiles to this very code, if there is one."""
    for text in _texts(code.co_filename):
        for found in _definitions(text).get((code.co_name, code.co_firstlineno), ()):
            if _compiles_to(found, code, text):
                return Definition(_deep_copy(found.node), found.class_name)
    return None


def _deep_copy(node: Any) -> Any:
    return pickle.loads(pickle.dumps(node))  # several times faster than copy.deepcopy


def _texts(file: str) -> Iterator[str]:
    yield "".join(linecache.getlines(file))
    if file == "<string>":  # `python -c`
        yield from sys.orig_argv[1:]
    linecache.checkcache(file)  # the module may have been edited and reloaded
    yield "".join(linecache.getlines(file))


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """The functions in a file, by name and first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    imports = [node for node in module.body if isinstance(node, ast.Import)]
    found: dict[tuple[str, int], list[Definition]] = {}
    has_lambda = [at for at, line in enumerate(text.split("\n"), 1) if "lambda" in line]
    pending: list[tuple[Any, str | None]] = [(module, None)]
    while pending:
        node, class_name = pending.pop()
        if isinstance(node, ast.expr) and not any(
            node.lineno <= line <= (node.end_lineno or line) for line in has_lambda
        ):
            continue  # most of a file is expressions, and only a lambda defines a function there
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            key = (getattr(node, "name", "<lambda>"), line)
            found.setdefault(key, []).append(Definition(_bare(node), class_name, imports))
        class_name = node.name if isinstance(node, ast.ClassDef) else class_name
        pending += [(child, class_name) for child in ast.iter_child_nodes(node)]
    return found


def _bare(function: ast.FunctionDef | ast.Lambda) -> Any:
    def plain(parameter: Any) -> Any:
        return parameter and ast.copy_location(ast.arg(parameter.arg), parameter)

    bare: Any = copy.copy(function)
    given = function.args
    groups = (given.posonlyargs, given.args, given.kwonlyargs)
    only, either, named = ([*map(plain, group)] for group in groups)
    bare.args = ast.arguments(
        only, either, plain(given.vararg), named, [None] * len(named), plain(given.kwarg), []
    )
    if isinstance(function, ast.FunctionDef):
        bare.decorator_list, bare.returns, bare.type_params = [], None, []
    return bare


def _compiles_to(definition: Definition, code: types.CodeType, text: str) -> bool:
    module = definition._module(code.co_freevars)
    if _has_pytest_asserts(code):
        module = _deep_copy(ast.fix_missing_locations(module))
        sys.modules["_pytest.assertion.rewrite"].rewrite_asserts(module, text.encode())
    try:
        return _is_same_code(_compile(module, code), code)
    except SyntaxError:  # other code, with other closure variables
        return False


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
