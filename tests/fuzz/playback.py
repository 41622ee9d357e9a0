"""Run a script's calls, and note all that the caller can see of each."""

import ast
import copy
import linecache
import warnings
from dataclasses import dataclass

import numpy as np
from fuzz import data
from fuzz.replay import GLOBALS
from fuzz.script import CALL

FILE_NAME = "<generated program>"
UNDEFINED_CAST = "invalid value encountered in cast"


@dataclass
class Outcome:
    line: str
    before: list  # the arguments and the watched state
    after: list
    value: object
    error: Exception | None
    aliases: list  # for each array in the value, whether it lies in each argument
    has_wide_int: bool

    @property
    def is_unspecified(self):
        return isinstance(self.error, RuntimeWarning)


def namespace_of(source, tree=None, **names):
    """The globals of a module whose source ngjit can find."""
    namespace = {**GLOBALS, **names, "__name__": "generated"}
    linecache.cache[FILE_NAME] = (len(source), None, source.splitlines(True), FILE_NAME)
    exec(compile(tree or source, FILE_NAME, "exec"), namespace)
    return namespace


def play(script, decorate=None, notes_wide_ints=False):
    """The outcome of each call. Undecorated, a cast that NumPy leaves undefined is an error."""
    wide_ints, outcomes = [], []

    def note(value):
        if type(value) is int and not -(2**63) <= value < 2**63:
            wide_ints.append(value)
        return value

    np.random.seed(0)
    tree = None
    if notes_wide_ints:
        tree = ast.fix_missing_locations(_NoteResults().visit(ast.parse(script.module)))
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore", invalid="warn"):
        namespace = namespace_of(script.module, tree, numbers=data.numbers, _note=note)
        function = namespace["program"]
        if decorate:
            function = decorate(function)
        else:
            warnings.filterwarnings("error", UNDEFINED_CAST)
        for line in script.lines:
            if line.startswith(CALL):
                wide_ints.clear()
                seen = _call(function, line, script.watched, namespace)
                outcomes.append(Outcome(line, *seen, bool(wide_ints)))
            else:
                exec(line, namespace)
    return outcomes


def _call(function, line, watched, namespace):
    arguments = eval(f"[{line.removeprefix(CALL).removesuffix(')')}]", namespace)
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]

    def state():
        return copy.deepcopy([arrays, *(eval(each, namespace) for each in watched)])

    before, value, error = state(), None, None
    try:
        value = function(*arguments)
    except Exception as raised:
        error = raised
    aliases = [[np.may_share_memory(each, array) for array in arrays] for each in _arrays(value)]
    return before, state(), copy.deepcopy(value), error, aliases


def _arrays(value):
    if isinstance(value, tuple | list):
        return [array for each in value for array in _arrays(each)]
    return [value] if isinstance(value, np.ndarray) else []


class _NoteResults(ast.NodeTransformer):
    """Pass every value that is computed through `_note`."""

    def _noted(self, node):
        return ast.Call(ast.Name("_note", ast.Load()), [self.generic_visit(node)], [])

    visit_BinOp = visit_UnaryOp = visit_Call = _noted

    def visit_AugAssign(self, node):
        check = ast.parse(f"_note({ast.unparse(node.target)})").body
        return [self.generic_visit(node), *check]
