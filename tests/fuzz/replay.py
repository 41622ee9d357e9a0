"""The oracle: a program run by NumPy, one step at a time."""

import ast
import cmath
import functools
import itertools
import math
import operator
import warnings

import ml_dtypes
import numpy as np
import scipy.special
from fuzz import data, tolerances
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from ngjit import ops

GLOBALS = {
    "np": np,
    "math": math,
    "cmath": cmath,
    "itertools": itertools,
    "operator": operator,
    "special": scipy.special,
    "ops": ops,
    "bfloat16": ml_dtypes.bfloat16,
    "as_strided": as_strided,
    "sliding_window_view": sliding_window_view,
}


class UnspecifiedError(Exception):
    """Nothing promises what this program gives."""


class _NameTemporaries(ast.NodeTransformer):
    """NumPy would overwrite a large nameless operand, and the result would have its order."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        for side in ("left", "right"):
            if isinstance(operand := getattr(node, side), ast.BinOp | ast.UnaryOp | ast.Call):
                name = ast.Name(
                    f"_{side}{operand.col_offset}_{operand.end_col_offset}", ast.Store()
                )
                setattr(node, side, ast.NamedExpr(name, operand))
        return node


@functools.lru_cache(maxsize=1024)
def _compiled(text, mode):
    if mode == "eval":
        return compile(text, "<step>", mode)
    tree = _NameTemporaries().visit(ast.parse(text))
    return compile(ast.fix_missing_locations(tree), "<step>", mode)


class Replay:
    def __init__(self, setup=()):
        self.variables = {**vars(data), **vars(tolerances), **GLOBALS}
        for line in setup:
            self.execute(line)

    def evaluate(self, text):
        with warnings.catch_warnings(action="ignore"):
            return eval(_compiled(text, "eval"), self.variables)

    def execute(self, text):
        with warnings.catch_warnings(action="ignore"):
            exec(_compiled(text, "exec"), self.variables)

    def run(self, step):
        """Give the step's tolerance, or None if its result is exact."""
        if step.body:
            self.variables["run_body"] = lambda: [self.run_exact(each) for each in step.body]
            return self.execute(f"{step.code} run_body()")
        if step.requires and not self._ask(step.requires):
            raise UnspecifiedError(step.requires)
        tolerance = self._ask(step.tolerance) if step.tolerance else None
        self.execute(step.code)
        if not step.subject:
            return None
        subject = self.evaluate(step.subject)
        if type(subject) is int and not -(2**63) <= subject < 2**63:
            raise UnspecifiedError("run-time ints have 64 bits")
        with np.errstate(all="ignore"):
            return None if tolerance is None or tolerance.is_exact(subject) else tolerance

    def run_exact(self, step):
        if self.run(step) is not None:
            raise UnspecifiedError(f"{step.code} is inexact and has no witness")

    def adopt(self, step, seen):
        """Go on from the compiled program's bits."""
        subject = self.evaluate(step.subject)
        if not isinstance(subject, np.ndarray):
            self.variables[step.subject] = type(subject)(seen[()])
        elif subject.flags.writeable:  # or it is a view, as einsum can give, and so exact
            subject[...] = seen

    def _ask(self, question):
        try:
            return self.evaluate(question)
        except Exception as error:
            raise UnspecifiedError(question) from error
