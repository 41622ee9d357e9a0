"""Generated programs agree with NumPy. `make fuzz` runs many more."""

import dataclasses
import functools
import itertools
from random import Random
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from fuzz.campaign import report
from fuzz.generator import programs, tour
from fuzz.judge import function_of
from fuzz.outside_state import THINGS, outside_state
from fuzz.program import Program
from fuzz.replay import Replay
from fuzz.worker import Worker

from ngjit.frontend.recording import registry
from ngjit.frontend.recording.history import History
from ngjit.ir.context import ir_session
from ngjit.library import libm
from ngjit.rules import trace_call
from ngjit.rules.containers.hashed import storage
from ngjit.rules.elementwise import ufuncs
from ngjit.rules.elementwise.formulas.table import ROWS, SCIPY_SPECIAL_ROWS

SEED = 0
RANDOM_PROGRAMS = 16
# The rest are results of inexact operations that NumPy's did not predict, such as 2.9999 for 3.
LEAST_SHARE_COMPARED = 0.9


@pytest.fixture(scope="module")
def worker():
    with Worker() as running:
        yield running


@functools.cache
def toured():
    return list(tour(SEED))


def seeded(kind):
    return [program for _, program in itertools.islice(programs(SEED, [kind]), RANDOM_PROGRAMS)]


def require_agreement(worker, programs):
    compared = 0
    for program in programs:
        verdict = worker.judge(program)
        if verdict.fault:
            pytest.fail(report(worker, program, verdict), pytrace=False)
        compared += verdict.outcome == "agreed"
    assert compared >= LEAST_SHARE_COMPARED * len(programs)


def test_every_operation_agrees_with_numpy(worker):
    unoptimised = {"opt_level": 0}  # which only LLVM heeds, and halves the time
    require_agreement(worker, [dataclasses.replace(each, options=unoptimised) for each in toured()])


@pytest.mark.parametrize("kind", ["arrays", "types"])
def test_random_programs_agree_with_numpy(worker, kind):
    require_agreement(worker, seeded(kind))


def test_programs_with_lists_agree_with_python(worker):
    require_agreement(worker, seeded("lists")[:3])


@pytest.mark.parametrize("name", THINGS)
def test_a_change_to_outside_state_is_followed(worker, name):
    script = outside_state(Random(f"{SEED} {name}"), [name])
    verdict = worker.judge(script)
    assert verdict.outcome in ("agreed", "refused"), report(worker, script, verdict, seconds=0)


def test_the_operations_reach_every_rule(monkeypatch):
    """A new rule needs a template in `operations.py`."""
    spies = {}
    for table in (registry.FUNCTIONS, registry.METHODS, registry.PROPERTIES):
        for key, rule in table.items():
            spies[key, id(table)] = mock.Mock(wraps=rule)
            monkeypatch.setitem(table, key, spies[key, id(table)])
    monkeypatch.setattr(ufuncs, "call_row", mock.Mock(wraps=ufuncs.call_row))
    for program in toured():
        arguments = map(Replay(program.setup).variables.get, program.parameters)
        with ir_session(), np.errstate(all="ignore"):
            trace_call(function_of(program), tuple(arguments), {}, History())
    # One rule under several keys; which are there depends on when ml_dtypes was imported.
    alike = [np.generic, *(each for each in vars(ml_dtypes).values() if isinstance(each, type))]
    assert any(spy.called for (key, _), spy in spies.items() if key in alike)
    # These take outside objects and not arrays, and have tests of their own.
    exempt = [*alike, registry.ENTER, registry.MANAGED, registry.ITERATE, registry.NUMBA]
    exempt += [registry.CAUGHT, registry.VALUE_FOR, registry.HAS_KEY, *storage.CALLED]
    exempt += registry.TEXT, registry.TEXT_CALL, registry.TEXT_METHOD
    exempt += [registry.HOST_OBJECT]
    exempt += libm.log, libm.exp, libm.sin, libm.cos, libm.pow  # for draws
    unreached = [key for (key, _), spy in spies.items() if not spy.called and key not in exempt]
    assert not unreached, f"No template reaches {unreached}"
    rows = {call.args[0].__name__ for call in ufuncs.call_row.call_args_list}
    assert rows >= {*(ufunc.__name__ for ufunc in ROWS), *SCIPY_SPECIAL_ROWS}


def test_an_abort_is_a_failure(worker):
    verdict = worker.judge(Program(("x = __import__('os').abort()",), ()))
    assert verdict.fault.startswith("abort")
    assert "Aborted" in verdict.details
