"""Make a failing program small.

Hypothesis's own shrinking changes what later draws mean; deleting statements does not.
"""

import dataclasses

import numpy as np
from fuzz.program import assigned_name
from fuzz.replay import Replay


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
    for name in program.options:
        yield changed(options={key: value for key, value in program.options.items() if key != name})
    if program.cpu != "host":
        yield changed(cpu="host")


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
