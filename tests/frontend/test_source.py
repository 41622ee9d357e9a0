"""Source is used only if it is the running code's; without it, whole-array code still compiles."""

import ast
import importlib.util
import linecache
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from oracle import assert_same, check

from ngjit import UnsupportedError, ngjit
from ngjit.frontend.source.definitions import find_definition
from ngjit.frontend.source.nodes import children

X = np.arange(1.0, 5.0)
BRANCHING = "def f(x):\n    return x + 1 if x[0] > 0 else x\n"


def without_source(text, **names):
    namespace = {"np": np, **names}
    exec(textwrap.dedent(text), namespace)
    return namespace


def imported(path, text):
    path.write_text(text)
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def test_lambdas_on_one_line_are_told_apart():
    first, second = (lambda x: x + 1 if x[0] > 0 else x), (lambda x: x + 2 if x[0] > 0 else x)
    check(first, X)
    check(second, X)


def test_pytest_asserts():
    def f(x):
        assert x.ndim == 1, "a vector"
        return x + 1 if x[0] > 0 else x

    check(f, X)


def test_notebook_cell(monkeypatch):
    name, cell = "<cell-1>", "import numpy as np\n" + BRANCHING.replace("x + 1", "np.sqrt(x)")
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    namespace = {"np": np}
    # A kernel compiles each statement alone, which changes how calls on `np` are compiled.
    exec(compile("\n" + cell.partition("\n")[2], name, "exec"), namespace)
    check(namespace["f"], X)


@pytest.mark.parametrize(
    "edit", [("+ 1", "+ 2"), ("+ 1", "- 1"), ("+ 1", "+ 1.0"), ("def", "\ndef")]
)
def test_edited_source_is_never_used(tmp_path, edit):
    path = tmp_path / "edited.py"
    function = imported(path, BRANCHING).f
    path.write_text(BRANCHING.replace(*edit))
    assert find_definition(function) is None
    with pytest.raises(UnsupportedError, match="source"):
        ngjit(function)(X)


def test_the_source_of_library_functions_is_recognised():
    functions = [each for each in vars(textwrap).values() if hasattr(each, "__code__")]
    functions += [each for each in vars(subprocess.Popen).values() if hasattr(each, "__code__")]
    assert len(functions) > 20
    assert [each for each in functions if find_definition(each) is None] == []


def test_whole_array_code_without_source():
    namespace = without_source(
        """
        import dataclasses, math
        RATE, OPTIONS = 2.0, {"act": np.abs, "shift": 1.0}

        @dataclasses.dataclass
        class Box:
            x: object
            def get(self):
                return self.x * RATE

        def helper(x):
            out = np.zeros(4, dtype=float)
            out[1:] = x[1:].astype(np.float32) * RATE
            return out

        def f(x, k, state, xp=np):
            from numpy import ones
            out = helper(x) + OPTIONS["act"](x) + OPTIONS["shift"] + math.sqrt(k) + float(x[0])
            extra = ones(4) + xp.zeros(4)
            extra += Box(x).get()
            state["calls"] += 1
            kinds = isinstance(x, np.ndarray), type(k) is float, x.dtype == np.float64
            return out + extra, kinds, np.float32, np.mgrid[0:2, 0:2], [np.sqrt(v) for v in (x, k)]
        """,
        __name__=__name__,
    )
    f = check(namespace["f"], X, 4.0, {"calls": 0})
    namespace["RATE"], namespace["OPTIONS"]["shift"] = 5.0, -1.0
    assert_same(f(X, 9.0, {"calls": 0}), f.py_func(X, 9.0, {"calls": 0}))


def test_random_draws_without_source():
    function = without_source("def f(x, state): return x + state['rng'].random(4)")["f"]
    check(function, X, {"rng": np.random.default_rng(1)})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BRANCHING, "needs the function's source"),
        ("def f(x):\n global n\n n = 1", "assigns to 'n'"),
        ("def f(x):\n try: np.seterrcall(None)\n except Exception: return x", "seterr"),
    ],
)
def test_refusals_without_source(text, reason):
    with pytest.raises(UnsupportedError, match=reason):
        ngjit(without_source(text)["f"])(X)


@pytest.mark.parametrize("how", ["-c", "-"])
def test_command_line_and_standard_input(how):
    definition = (
        BRANCHING if how == "-c" else "def f(x):\n y = np.zeros(2)\n y[:] = x + 1\n return y\n"
    )
    text = f"import numpy as np, ngjit\n{definition}print(ngjit.ngjit(f)(np.ones(2)))"
    command = [sys.executable, how, text]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.stdout == "[2. 2.]\n", done.stderr


def test_definitions_that_a_guess_at_their_lines_would_cut(tmp_path):
    text = '''
import functools

@functools.partial(lambda f: f)
@(lambda f: f)
def decorated(x):
    note = """
flush left"""
    return x + len(note) if x[0] > 0 else x

if True:
    class Outer:
        __gain = 3
        def method(self, x):
# a comment
            return x * self.__gain if x[0] > 0 else x
else:
    pass
'''
    module = imported(tmp_path / "awkward.py", text)
    check(module.decorated, X)
    check(module.Outer().method, X)


def test_syntax_that_a_debugger_has_annotated(monkeypatch):
    """IPython's tracebacks set `parent` on nodes, and all trees share their operators."""
    comparison = ast.parse("a > b").body[0].value
    monkeypatch.setattr(comparison.ops[0], "parent", comparison, raising=False)
    assert children(comparison.ops[0]) == []
