"""Proving that a Numba function means the same when it is traced, given Numba's operators.

Each statement of its typed IR must be of a known kind, with types for which the two agree.
"""

from __future__ import annotations

import builtins
import math
import operator
import types
from typing import Any

import numpy as np

from ngjit.rules.numba.arithmetic import DIVISIONS
from ngjit.rules.numba.bodies import Body
from ngjit.rules.python.operators import COMPARISONS


def _named(module: Any, names: str) -> tuple[Any, ...]:
    return tuple(getattr(module, name) for name in names.split())


_HARMLESS_OPTIONS = ("nopython", "nogil", "error_model", "boundscheck", "inline", "forceinline")
_ARITHMETIC = _named(operator, "add sub mul neg pos and_ or_ xor invert")
_SHIFTS = (operator.lshift, operator.rshift)
_UFUNCS = (
    *_named(np, "sqrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos"),
    *_named(np, "arctan arctan2 hypot fabs isnan isinf isfinite"),
)
# Outside its domain, a function of `math` raises in Python. In Numba it acts as the ufunc does.
_MATH = {getattr(math, each.__name__.replace("arc", "a")): each for each in _UFUNCS}
_MATH_MODULE = types.ModuleType("math")
vars(_MATH_MODULE).update(vars(math), **{each.__name__: ufunc for each, ufunc in _MATH.items()})
_ON_ANY_TYPES = (
    *(len, range, enumerate, zip, slice, bool),
    *_named(np, "empty zeros ones empty_like zeros_like ones_like transpose"),
)
# With these, the operands and the result must have one dtype.
_ON_ONE_TYPE = (abs, min, max, *_named(np, "abs minimum maximum sum dot"))
_ATTRIBUTES = ("shape", "size", "ndim", "dtype", "T", "real", "imag")
_METHODS = ("copy", "transpose", "reshape", "sum", "append")
_STRUCTURAL = ("getiter", "iternext", "pair_first", "pair_second", "exhaust_iter", "build_tuple")
_WIDE = ("int64", "float64", "complex128")
_MAX_EXACT_INTEGER = 1 << 53


def inlinable_copy(function: Any, overload: Any, body: Body) -> Any:
    """The Python function with the globals that Numba froze, or None if it may mean otherwise."""
    options = function.targetoptions
    if function.locals or any(options[name] for name in options.keys() - set(_HARMLESS_OPTIONS)):
        return None
    proof = _Proof(body, options.get("error_model") == "numpy")
    if not proof.holds() or not is_same_type(body.return_type, overload.signature.return_type):
        return None
    outside = _outside_values(body.statements)
    blocks = getattr(overload.type_annotation, "blocks", {}).values()  # none, if it was cached
    frozen = _outside_values([each for block in blocks for each in block.body])
    for name, value in outside.items():
        is_code = callable(value) or value is np or value is math
        was = frozen.get(name, value if is_code else None)
        if not (was is value if is_code else _is_plain(value) and repr(was) == repr(value)):
            return None
        outside[name] = _MATH_MODULE if value is math else _MATH.get(value, value)
    original = function.py_func
    code, names = original.__code__, {"__name__": original.__module__, "__builtins__": builtins}
    cells = tuple(types.CellType(outside.get(name)) for name in code.co_freevars)
    return types.FunctionType(code, names | outside, None, original.__defaults__, cells)


def _outside_values(statements: list[Any]) -> dict[str, Any]:
    from numba.core import ir

    values = (getattr(each, "value", None) for each in statements)
    return {each.name: each.value for each in values if isinstance(each, ir.Global | ir.FreeVar)}


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    is_int64 = type(value) is int and abs(value) < 1 << 63
    return is_int64 or type(value) in (bool, float, complex, np.float64)


def _dtype(type_: Any) -> str:
    """The name of a number's type, or of an array's items. Otherwise empty."""
    from numba import types

    type_ = type_.dtype if isinstance(type_, types.Array) else type_
    return str(type_) if isinstance(type_, types.Number | types.Boolean) else ""


def _is_array(type_: Any) -> bool:
    from numba import types

    return isinstance(type_, types.Array)


def is_same_type(first: Any, second: Any) -> bool:
    """Apart from an array's layout, and from whether a list came from Python."""
    from numba import types

    first, second = types.unliteral(first), types.unliteral(second)
    if _is_array(first) and _is_array(second):
        return bool(first.dtype == second.dtype and first.ndim == second.ndim)
    if isinstance(first, types.List) and isinstance(second, types.List):
        return is_same_type(first.dtype, second.dtype)
    if isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple):
        return len(first) == len(second) and all(map(is_same_type, first, second))
    return bool(first == second)


class _Proof:
    """The invariant is that each traced value has the type that Numba gives its variable.

    The one exception is a *loose* float64, which may still be the small integer constant that it
    started from, as in `total = 0`.
    """

    def __init__(self, body: Body, has_numpy_errors: bool) -> None:
        self._body, self._has_numpy_errors = body, has_numpy_errors
        self._type = body.type_of

    def holds(self) -> bool:
        return all(map(self._statement, self._body.statements)) and self._loose_ones_are_harmless()

    def _loose_ones_are_harmless(self) -> bool:
        """Is each only passed on, or used in a way that makes it a float first?"""
        from numba.core import ir

        stores = (x for x in self._body.statements if isinstance(x, ir.SetItem | ir.StaticSetItem))
        listed = {each.value.name for each in stores if not _is_array(self._type(each.target))}
        assignments = [each for each in self._body.statements if type(each) is ir.Assign]
        loose: set[str] = set()
        while True:
            count = len(loose)
            for each in assignments:
                value, op = each.value, getattr(each.value, "op", None)
                used = [x for x in each.list_vars() if x is not each.target]
                if op == "phi" and any(self._is_widened(x, each.target) for x in used):
                    loose.add(each.target.name)
                elif loose.isdisjoint(x.name for x in used) or self._makes_float(value, loose):
                    continue
                elif op in (None, "phi", "cast", *_STRUCTURAL) or self._callee(value) in (min, max):
                    loose.add(each.target.name)
                else:
                    return False
            if len(loose) == count:
                return loose.isdisjoint(listed)

    def _is_widened(self, variable: Any, target: Any) -> bool:
        return not is_same_type(self._type(variable), self._type(target))

    def _callee(self, value: Any) -> Any:
        is_call = getattr(value, "op", None) == "call"
        return getattr(self._body.types[value.func.name], "typing_key", None) if is_call else None

    def _makes_float(self, value: Any, loose: set[str]) -> bool:
        if getattr(value, "op", None) not in ("binop", "inplace_binop"):
            return self._callee(value) in (float, *_UFUNCS, *_MATH)
        function = value.immutable_fn if value.op == "inplace_binop" else value.fn
        exact = [self._type(each) for each in (value.lhs, value.rhs) if each.name not in loose]
        has_float = any(_dtype(each).startswith(("float", "complex")) for each in exact)
        return has_float or function is operator.truediv or function in COMPARISONS

    def _statement(self, statement: Any) -> bool:
        from numba.core import ir

        match statement:
            case ir.Assign(value=ir.Expr()):
                return self._expression(statement.value, self._type(statement.target))
            case ir.Assign(value=ir.Var()):
                return not self._is_widened(statement.value, statement.target)
            case ir.Assign(value=ir.Const(value=int() as number)):
                return abs(number) < 1 << 63
            case ir.Assign():
                return type(statement.value) in (ir.Arg, ir.Const, ir.Global, ir.FreeVar)
            case ir.SetItem() | ir.StaticSetItem():
                return self._stores(self._type(statement.target), statement.value)
            case ir.Return():
                return self._fits(statement.value, self._body.return_type)
        return isinstance(statement, ir.Jump | ir.Branch | ir.Del | ir.StaticRaise)

    def _constant(self, variable: Any) -> Any:
        from numba.core import ir

        value = self._body.definition(variable)
        if isinstance(value, ir.Var):
            return self._constant(value)
        return value.value if isinstance(value, ir.Const | ir.Global | ir.FreeVar) else None

    def _fits(self, variable: Any, type_: Any) -> bool:
        if is_same_type(self._type(variable), type_):
            return True
        value = self._constant(variable)
        return str(type_) == "float64" and type(value) is int and abs(value) < _MAX_EXACT_INTEGER

    def _stores(self, container: Any, variable: Any) -> bool:
        if not _is_array(container):
            is_list = hasattr(container, "reflected")
            return is_list and is_same_type(self._type(variable), container.dtype)
        source, target = _dtype(self._type(variable)), _dtype(container)
        if not (source and target):
            return False
        is_rounded = target.startswith("float") and not source.startswith("complex")
        is_flag = self._constant(variable) in (0, 1)
        return is_rounded or is_flag or bool(np.can_cast(source, target))

    def _expression(self, value: Any, result: Any) -> bool:
        from numba import types
        from numba.core import ir

        match value.op:
            case "phi":
                incoming = [each for each in value.incoming_values if isinstance(each, ir.Var)]
                return all(self._fits(each, result) for each in incoming)
            case "cast":
                return self._fits(value.value, result)
            case "build_list":
                return all(self._stores(result, each) for each in value.items)
            case "getitem" | "static_getitem":
                index = value.index if value.op == "getitem" else value.index_var
                entry = self._type(index) if index else types.intp
                entries = list(entry) if isinstance(entry, types.BaseTuple) else [entry]
                return len(entries) == 1 or not any(map(_is_array, entries))
            case "getattr":
                owner = self._type(value.value)
                if isinstance(owner, types.Module):
                    return owner.pymod in (np, math)
                return value.attr in _ATTRIBUTES + _METHODS
            case "unary":
                return self._operator(value.fn, [value.value], result)
            case "binop":
                return self._operator(value.fn, [value.lhs, value.rhs], result)
            case "inplace_binop":
                is_safe = not _is_array(self._type(value.lhs)) or self._is_apart(value.rhs)
                operands = [value.lhs, value.rhs]
                return is_safe and self._operator(value.immutable_fn, operands, result)
            case "call":
                return self._call(value, result)
        return value.op in _STRUCTURAL

    def _is_apart(self, variable: Any) -> bool:
        """Numba updates an array in place with no care for an operand that overlaps it."""
        made_by = getattr(self._body.definition(variable), "op", None)
        is_temporary = variable.is_temp and made_by in ("binop", "unary")
        return is_temporary or not _is_array(self._type(variable))

    def _operator(self, function: Any, operands: list[Any], result: Any) -> bool:
        given = list(map(self._type, operands))
        dtypes, right = set(map(_dtype, given)), self._constant(operands[-1])
        is_complex = any(each.startswith("complex") for each in dtypes)
        if function in (operator.is_, operator.is_not):
            return "none" in map(str, given)
        if "" in dtypes:
            return False
        if function is operator.not_:
            return not _is_array(given[0])
        if len(given) == 1 and dtypes != {_dtype(result)}:  # Numba widens only after a negation
            return False
        if function is operator.pow:
            is_natural = type(right) is int and right >= 0 and dtypes <= {"int64", "float64"}
            is_root = dtypes == {"float64"} and self._constant(operands[0]) is None
            return is_natural or (is_root and type(right) is float and right > 0)
        if function in _SHIFTS:
            return type(right) is int and 0 <= right < 63 and dtypes == {"int64"}
        if function in DIVISIONS:
            is_checked = not (self._has_numpy_errors or _is_array(result))
            is_benign = bool(right) or (_is_array(result) and function is operator.truediv)
            if is_complex or not (is_checked or is_benign):
                return False
        elif function in COMPARISONS:
            return not is_complex and (len(dtypes) == 1 or self._promotes_alike(given, dtypes))
        elif function not in _ARITHMETIC:
            return False
        if _is_array(result):
            return dtypes <= set(_WIDE) or dtypes == {_dtype(result)}
        # Python folds constants itself, and there `~True` is -2.
        return not (function is operator.invert and dtypes == {"bool"})

    def _promotes_alike(self, given: list[Any], dtypes: set[str]) -> bool:
        return dtypes <= set(_WIDE) or not ("uint64" in dtypes or any(map(_is_array, given)))

    def _call(self, call: Any, result: Any) -> bool:
        from numba import prange, types

        callee = self._body.types[call.func.name]
        given = list(map(self._type, call.args))
        if isinstance(callee, types.Dispatcher):  # it is judged by itself, for the traced types
            return True
        if call.vararg:
            return False
        if isinstance(callee, types.BoundFunction):
            name = getattr(self._body.definition(call.func), "attr", None)
            if name == "append":
                return self._stores(callee.this, call.args[0])
            return name in _METHODS and (name != "sum" or _dtype(callee.this) in _WIDE)
        if isinstance(callee, types.NumberClass):
            return _dtype(result) in ("int64", "float64") and not any(map(_is_array, given))
        if isinstance(callee, types.ExceptionClass):
            return True
        function, dtypes = self._callee(call), set(map(_dtype, given))
        if function in _ON_ANY_TYPES or function is prange:
            return all(str(each) != "uint64" for each in given)  # a counter would be unsigned too
        if call.kws:
            return False
        if function in (int, float):
            return dtypes.isdisjoint(("", "uint64")) and _dtype(result) in _WIDE
        if function in _UFUNCS or function in _MATH:
            is_single = dtypes == {"float32"} and _dtype(result) in ("float32", "bool")
            has_no_output = len(given) == _MATH.get(function, function).nin
            return has_no_output and (is_single or dtypes <= {"int64", "float64"})
        is_real = _dtype(result) in ("int64", "float32", "float64")
        is_pairwise = function not in (min, max) or not any(map(_is_array, given))
        return function in _ON_ONE_TYPE and is_real and is_pairwise and dtypes == {_dtype(result)}
