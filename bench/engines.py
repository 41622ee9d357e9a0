"""How each engine runs a workload. All get the same source, with their default options.

An engine imports its library when it is first used, so a process holds only its own.
"""

import ast
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType

import numpy as np

from bench.checking import outputs_of


@dataclass
class Call:
    """A workload bound to fresh arguments. The first `run` compiles."""

    run: Callable
    outputs: Callable  # from the result of `run`, as `checking.outputs_of` lists them
    facts: Callable = dict


def _bind(function, workload):
    arguments = workload.fresh_arguments()
    written = [arguments[position] for position in workload.writes]
    # A partial adds no Python frame, which would hide what a small call costs.
    return Call(functools.partial(function, *arguments), lambda result: outputs_of(result, written))


def _with_globals(function, **replacements):
    return FunctionType(function.__code__, function.__globals__ | replacements)


def _edited(function, edit):
    """A copy of the function, after `edit` has changed its syntax tree."""
    module = ast.parse(inspect.getsource(function))
    edit(module.body[0])
    namespace = dict(function.__globals__)
    exec(compile(ast.fix_missing_locations(module), "<edited>", "exec"), namespace)
    return namespace[function.__name__]


def _windows(x, window_shape, axis):
    """`sliding_window_view` for JAX and torch.compile, which lack it."""
    for size, along in zip(window_shape, axis, strict=True):
        count, before = x.shape[along] - size + 1, (slice(None),) * along
        x = np.stack([x[(*before, slice(tap, tap + count))] for tap in range(size)], axis=-1)
    return x


def numpy_call(workload):
    return _bind(workload.function, workload)


def ngjit_call(workload, **options):
    from ngjit import ngjit

    compiled = ngjit(workload.function, **options)

    def facts():
        disk_hits = compiled.cache_info().disk_hits
        report = compiled.explain(*workload.arguments)
        return {
            "kernels": len(report.kernels),
            "host_calls": len(report.host_calls),
            "scratch_bytes": report.scratch_bytes,
            "disk_hits": disk_hits,
        }

    call = _bind(compiled, workload)
    call.facts = facts
    return call


def numba_call(workload, parallel=False, prange=False):
    import numba

    def write_prange(definition):
        loop = next(each for each in definition.body if isinstance(each, ast.For))
        loop.iter.func.id = "prange"

    function = workload.function
    if prange and workload.has_independent_loop:
        function = _with_globals(_edited(function, write_prange), prange=numba.prange)
    return _bind(numba.njit(function, parallel=parallel), workload)


def torch_call(workload):
    import torch

    function = _with_globals(workload.function, sliding_window_view=_windows)
    return _bind(torch.compile(function, dynamic=False), workload)


def jax_call(workload):
    """Inputs are on the device already, and results stay there."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def return_written(definition):  # under JAX, `m += g` only rebinds `m`
        names = [ast.Name(definition.args.args[each].arg, ast.Load()) for each in workload.writes]
        definition.body.append(ast.Return(ast.Tuple(names, ast.Load())))

    function = _edited(workload.function, return_written) if workload.writes else workload.function
    windows = _with_globals(_windows, np=jax.numpy)
    function = _with_globals(function, np=jax.numpy, sliding_window_view=windows)
    compiled = jax.jit(function, donate_argnums=workload.writes)
    arguments = jax.block_until_ready([jax.numpy.array(each) for each in workload.arguments])

    def run():
        result = jax.block_until_ready(compiled(*arguments))
        for index, position in enumerate(workload.writes):
            arguments[position] = result[index]
        return result

    return Call(run, lambda result: outputs_of(result, []))


ENGINES = {
    "ngjit": ngjit_call,
    "numpy": numpy_call,
    "numba": numba_call,
    "numba-parallel": functools.partial(numba_call, parallel=True),
    "numba-prange": functools.partial(numba_call, parallel=True, prange=True),
    "jax": jax_call,
    "torch": torch_call,
}


# These are compared with ngjit alone, and take no part in the race.
VARIANTS = {"ngjit-dynamic": functools.partial(ngjit_call, dynamic=True)}
