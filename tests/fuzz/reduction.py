"""Make a failing program small, by deleting its parts one at a time."""

import ast
import copy
import dataclasses

import numpy as np
from fuzz.program import assigned_name
from fuzz.replay import Replay
from fuzz.script import Script


def reduced(program, fails):
    """A program from which no one simplification leaves `fails` true."""
    position = 0
    for _ in range(2):  # one deletion often allows an earlier one
        while position < len(candidates := list(_simplifications(program))):
            if fails(candidates[position]):
                program = candidates[position]
            else:
                position += 1
        position = 0
    return program


def _simplifications(program):
    yield from (_smaller_scripts if isinstance(program, Script) else _smaller_programs)(program)
    for name in program.options:
        options = {key: value for key, value in program.options.items() if key != name}
        yield dataclasses.replace(program, options=options)
    if program.cpu != "host":
        yield dataclasses.replace(program, cpu="host")


def _smaller_scripts(script):
    lines = script.lines
    for at in reversed(range(len(lines) if len(lines) > 1 else 0)):
        yield dataclasses.replace(script, lines=lines[:at] + lines[at + 1 :])
    tree = ast.parse(script.module)
    for number, node in enumerate(ast.walk(tree)):
        for name, smaller in _smaller_fields(node):
            copied = copy.deepcopy(tree)
            setattr(list(ast.walk(copied))[number], name, smaller)
            yield dataclasses.replace(script, module=ast.unparse(copied) + "\n")


def _smaller_fields(node):
    """Each field of a node with one statement or expression gone, or replaced by a part of it."""
    for name, value in ast.iter_fields(node):
        if isinstance(value, list) and name in ("body", "orelse"):
            for at, statement in enumerate(value):
                if isinstance(node, ast.While) and (name, at) == ("body", 0):
                    continue  # it advances the counter
                inner = [statement.body] if isinstance(statement, ast.If | ast.With) else []
                for kept in ([], *inner):
                    if (rest := value[:at] + kept + value[at + 1 :]) or name == "orelse":
                        yield name, rest
        elif isinstance(value, list):
            for at, item in enumerate(value):
                yield from ((name, [*value[:at], part, *value[at + 1 :]]) for part in _parts(item))
        else:
            yield from ((name, part) for part in _parts(value))


def _parts(node):
    match node:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.BoolOp(_, parts) | ast.Tuple(parts, ast.Load()):
            return parts
        case ast.Call(ast.Name("min" | "max" | "abs" | "float" | "int" | "bool"), parts):
            return parts
    return []


def _smaller_programs(program):
    def changed(**fields):
        return dataclasses.replace(program, **fields).pruned()

    steps, values = program.steps, _values(program)
    for at in reversed(range(len(steps))):
        step, others = steps[at], steps[:at] + steps[at + 1 :]
        inputs = [name for name in values if name not in program.results and name in step.code]
        kept = [name for name in (*program.results, *inputs) if name != step.subject]
        stand_in = _stand_in(step.subject, values[step.subject]) if step.subject in values else ()
        yield changed(setup=program.setup + stand_in, steps=others, results=tuple(kept))
        for inner in range(len(step.body) if len(step.body) > 1 else 0):
            shorter = dataclasses.replace(step, body=step.body[:inner] + step.body[inner + 1 :])
            yield changed(steps=(*steps[:at], shorter, *steps[at + 1 :]))
    for name in program.results:
        yield changed(results=tuple(each for each in program.results if each != name))


def _values(program):
    """The variables that steps assign, as far as NumPy gets."""
    replay, values = Replay(program.setup), {}
    for step in program.steps:
        try:
            replay.run(step)
        except Exception:
            break
        if step.subject == assigned_name(step.code):
            values[step.subject] = replay.evaluate(step.subject)
    return {name: value for name, value in values.items() if name.isidentifier()}


def _stand_in(name, value):
    """Setup for an argument to take the place of a computed value."""
    if not isinstance(value, np.ndarray | np.generic):
        return (f"{name} = {value!r}".replace("nan", "np.nan").replace("inf", "np.inf"),)
    items = f"numbers({value.size}, '{value.dtype}', 'whole', 0)"
    return (f"{name} = {items}" + ("[0]" if np.isscalar(value) else f".reshape({value.shape})"),)
