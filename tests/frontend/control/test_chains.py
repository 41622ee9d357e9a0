"""Chains of `elif` that are too long to nest."""

import runpy

import numpy as np
import pytest
from oracle import check


@pytest.fixture
def define(tmp_path):
    def function_of(*lines):
        (tmp_path / "chain.py").write_text("\n".join(lines) + "\n")
        return runpy.run_path(str(tmp_path / "chain.py"))["f"]

    return function_of


def arms(count, test, action, indent="    ", keyword="elif"):
    return [
        f"{indent}{keyword if k else 'if'} {test.format(k=k)}: {action.format(k=k)}"
        for k in range(count)
    ]


def test_a_thousand_on_a_constant(define):
    chain = arms(1000, "name == 'n{k}'", "y = x + {k}")
    f = define("def f(x, name):", *chain, "    else: y = None", "    return y")
    for name in ("n0", "n777", "other"):
        check(f, np.ones(2), name)


def test_three_hundred_on_data(define):
    chain = arms(300, "v < {k}", "y = v * {k}", indent=" " * 8)
    start = ["def f(x):", "    out = x.copy()", "    for i, v in enumerate(x):"]
    f = define(*start, *chain, "        else: continue", "        out[i] = y", "    return out")
    check(f, np.arange(-1.5, 303))


def test_a_run_of_returns(define):
    f = define("def f(x):", *arms(200, "x[{k}] > 0", "return {k}", keyword="if"), "    return -1")
    compiled = check(f, np.zeros(200))
    assert [compiled(row) for row in np.eye(200)] == list(range(200))


def test_tests_run_in_order_and_only_as_far_as_needed(define):
    f = define("def f(x):", *arms(60, "x[{k}] > 0", "y = {k}"), "    return y")
    check(f, np.eye(40)[39])
    check(f, np.zeros(40), raises=IndexError)
    check(f, np.zeros(60), raises=UnboundLocalError)


def test_an_arm_that_constants_rule_out_is_not_traced(define):
    refused = "y = str(x).upper()"
    tail = [f"    elif not mode: {refused}", "    elif mode: y = -1", f"    else: {refused}"]
    f = define("def f(x, mode):", *arms(60, "x[0] == {k}", "y = {k}"), *tail, "    return y")
    compiled = check(f, np.full(1, 70), "on")
    assert compiled(np.full(1, 33), "on") == 33


def test_an_argument_chooses_a_constant(define):
    f = define("def f(x, n):", *arms(60, "n == {k}", "axis = {k} % 2"), "    return x.sum(axis)")
    for n in (58, 59):
        check(f, np.ones((2, 3)), n)


def conditional(count, test, value, last):
    links = (f"{value.format(k=k)} if {test.format(k=k)} else " for k in range(count))
    return "".join(links) + last


def test_three_hundred_conditional_expressions(define):
    chain = conditional(300, "x[0] < {k}", "x[0] * {k}", "None")
    f = define(f"def f(x): return {chain}")
    compiled, rows = check(f, np.full(1, 400.0)), np.arange(-0.5, 301)[:, None]
    assert list(map(compiled, rows)) == list(map(f, rows))
    chain = conditional(300, "name == 'n{k}'", "x + {k}", "str(x).upper()")
    check(define(f"def f(x, name): return {chain}"), np.ones(2), "n277")


def test_conditional_expressions_run_only_as_far_as_needed(define):
    chain = conditional(60, "(seen := x[{k}]) > 0", "(last := {k})", "-1")
    f = define("def f(x):", "    last = -1", f"    y = {chain}", "    return y, seen, last")
    check(f, np.eye(40)[39] * 3)
    check(f, np.zeros(40), raises=IndexError)
