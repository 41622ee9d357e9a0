"""The operations that programs are made of, as templates for `holes`.

A template is an expression, unless it writes or assigns to `$result`. In a requirement or a
tolerance, `$value` is that expression, `$each` is it as a function of its operands, and `$all`
lists the operands. An operation without a tolerance must match NumPy bit for bit.
"""

import re
from dataclasses import dataclass

import numpy as np

from ngjit.rules.elementwise.formulas.table import CLIP, ROWS

REAL, INTEGER, ORDERED = "biuf", "iu", "iuf"
ANY_RANK, MATRICES = (0, 1, 2, 3, 4), (2, 3, 4)


@dataclass(frozen=True)
class Operation:
    template: str
    family: str
    kinds: str = "biufc"  # of the operands
    ranks: tuple[int, ...] = (1, 2, 3, 4)  # of the first operand
    writes: str = ""  # the view that it writes to
    requires: str = ""
    tolerance: str = ""
    on_complex: str = ""  # the tolerance if an operand is complex
    is_final: bool = False  # the result is returned, and is no operand


OPERATIONS = []


def add(family, *templates, names="NAME", **settings):
    """Add the operations whose functions the installed NumPy has."""
    for template in templates:
        for name in names.split() if "NAME" in template else [""]:
            text = template.replace("NAME", name)
            if all(hasattr(np, each) for each in re.findall(r"\bnp\.(\w+)", text)):
                OPERATIONS.append(Operation(text, family, **settings))


def with_methods(family, names, arguments="", **settings):
    templates = f"np.NAME($a{arguments})", f"$a.NAME({arguments})"
    add(family, *templates, names=names, **settings)


def assignment(family, target, *values, requires="True", **settings):
    for value in values:
        needs = f"{requires} and assignable({target}, {value})".removeprefix("True and ")
        add(family, f"{target} = {value}", writes="$a", requires=needs, **settings)


SUMMED, AVERAGED = "summed($each)", "summed($each, divides=True)"
ROUNDED, EITHER_ZERO = "rounded($value)", "either_zero($all)"
MULTIPLIED = "multiplied($each, $a)"
TAME = "moderate($all) and finite($all)"
AXES = "{;, $axes;, $axes;, axis=$axes, keepdims=True}"
AXIS = "{;, $axis;, $axis;, axis=$axis, keepdims=True}"
WHERE = "{;;;;, where=$mask}"


def within(scale, terms="1", requires=TAME):
    return {"tolerance": f"within({scale}, {terms})", "requires": requires}


# Operators, most of which a program under `fastmath` may use too

add("ring", "$a NAME $b", "$b NAME $a", names="+ -", ranks=ANY_RANK)
add("ring", "$a * $b", "$b * $a", ranks=ANY_RANK, on_complex=SUMMED)
add("ring", "$a * $b + $c", "($a - $b) * ($a + $c)", "-$a", "abs($a)", "$a ** 2", kinds=ORDERED)
add("ring", "np.where($mask, $a, $b)", "np.where($a > $b, $c, $a)", kinds=REAL)
add("ring", "ops.relu($a)", kinds=ORDERED)
add("arithmetic", "$a / $b", "$b / $a", ranks=ANY_RANK, on_complex=ROUNDED)
add("arithmetic", "np.sqrt(abs($a))", "$a / (1 + $b * $b)", "$a ** {-1;0;1;0.5}", kinds="f")
add("arithmetic", "$a NAME $b", names="< <= > >= == !=", ranks=ANY_RANK)
add("arithmetic", "$a NAME $b", names="& | ^ << >>", kinds="biu", ranks=ANY_RANK)
add("arithmetic", "$a NAME $b", names="// %", kinds=REAL, ranks=ANY_RANK)
add("arithmetic", "~$a", "$a ** {0;3;5;$b}", kinds="biu")
add("arithmetic", "np.NAME($a, $b)", names="maximum minimum", tolerance=EITHER_ZERO)
add("arithmetic", "$a.astype($dtype)", requires="castable($a, $dtype)")
add("arithmetic", "np.NAME($a)", names="exp tanh sin log", kinds="f", tolerance=ROUNDED)
add("ufunc", "+$a", "divmod($a, $b)[{0;1}]", ranks=ANY_RANK)
add("ufunc", "$a ** {3;8;-2;1.5;$b}", kinds="f", tolerance=ROUNDED)

# Ufuncs. One that is not listed here is inexact for reals and for complex numbers.

EXACT = """add subtract negative positive conjugate equal not_equal less less_equal greater
    greater_equal logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor
    invert left_shift right_shift bitwise_count isnan isinf isfinite signbit copysign nextafter
    spacing ldexp frexp modf floor ceil trunc rint floor_divide remainder divmod fmod fabs gcd lcm
    heaviside"""
EXACT_FOR_REALS = "multiply divide square reciprocal absolute sign sqrt"
EXTREMES = "maximum minimum fmax fmin"
CANCELLING = "logaddexp logaddexp2"
CANCELLING_IF_COMPLEX = "log log2 log10 log1p expm1"
UFUNC_REQUIRES = {
    "signbit": "no_nan($a)",
    "copysign": "no_nan($b)",
    "reciprocal": "is_inexact($a) or np.all($a)",  # NumPy casts 1.0 / 0 to an integer
}


def _add_ufunc(ufunc, name):
    letters = {np.dtype(signature[0]).kind for signature in ufunc.types}
    kinds = "".join(kind * (4 if kind == "f" else 1) for kind in "biufc" if kind in letters)
    inputs = ["$a", "$integers" if name == "ldexp" else "$b"][: ufunc.nin]
    call, settings = f"np.{name}({', '.join(inputs)}", {}
    value = f"{call})"
    if name in EXTREMES.split():
        settings["tolerance"] = EITHER_ZERO
    elif name in CANCELLING.split():
        settings["tolerance"] = f"rounded({value}, floor=1)"
    elif "power" in name:
        settings["tolerance"] = f"powered({value}, $a, $b)"
    elif name not in EXACT.split():
        settings["on_complex"] = f"rounded({value}, {int(name in CANCELLING_IF_COMPLEX.split())})"
        settings["tolerance"] = "" if name in EXACT_FOR_REALS.split() else f"rounded({value})"
    settings |= {"kinds": kinds + "i", "requires": UFUNC_REQUIRES.get(name, "")}
    if ufunc.nout > 1:
        return add("ufunc", value + "[{0;1}]", ranks=ANY_RANK, **settings)
    add("ufunc", call + "{;;;;;;;, order='F'})", ranks=ANY_RANK, **settings)
    # If it overlaps, NumPy passes all of the output through the loop's dtype, masked or not.
    harmless = f"apart($output, $all, $mask) or {value}.dtype == $output.dtype"
    settings["requires"] = f"({settings['requires'] or True}) and ({harmless})"
    return add("ufunc out", call + ", out=$output{;, where=$mask})", writes="$output", **settings)


for _ufunc in ROWS:
    if _ufunc not in (CLIP, np.isnat):
        _add_ufunc(_ufunc, _ufunc.__name__)
add("ufunc", "special.NAME($a)", names="erf expit", kinds="f", tolerance=ROUNDED)
add("ufunc", "special.logit($a)", kinds="f", tolerance="rounded($value, floor=1)")
# SciPy squares the argument, rounds, and takes exp of that.
add("ufunc", "special.erfc($a)", kinds="f", **within("$value * (1 + widened($a) ** 2)"))
add("ufunc", "special.NAME($a)", names="erfinv ndtri", kinds="f", tolerance=ROUNDED)
add("ufunc", "special.ndtr($a)", kinds="f", **within("$value * (1 + widened($a) ** 2)"))
# Near zeros and poles, SciPy's own errors are too irregular to bound, so tests/mathlib has those.
_SMOOTH = within("abs($value)", "16")
add("ufunc", "special.NAME($a % 7 + 3)", names="gamma gammaln psi", kinds="f", **_SMOOTH)
add("ufunc", "special.NAME($a, $a % 7 + 3)", names="xlogy xlog1py", kinds="f", **_SMOOTH)
add("ufunc", "np.NAME($a, $b, dtype=$dtype)", names="add subtract", kinds=REAL)
add("ufunc", "np.NAME.outer($a, $u)", names="add multiply less", kinds=REAL, ranks=(0, 1, 2))

# Dates, which start and end as integers

_SPANS = "($a.astype('i2').astype('m8[h]') {+;-;%} $same.astype('i2').astype('m8[{m;h;D}]'))"
add("dates", _SPANS + ".astype('m8[{s;D;W}]').view('i8')", kinds=INTEGER)
add("dates", f"np.isnat({_SPANS})", kinds=INTEGER)
add("dates", "$a.astype('i2').astype('M8[D]').astype('M8[{M;Y;W;s}]').view('i8')", kinds=INTEGER)
_DAY = "np.datetime64(int(np.int16($item)), 'D')"
add("dates", f"({_DAY} - np.timedelta64(np.int16($item), 'h')).astype(int)", kinds=INTEGER)

# Other elementwise functions

with_methods("pointwise", "clip", ", {$b;$b;None}, $c", kinds=REAL, tolerance=EITHER_ZERO)
add("pointwise", "np._core.umath.clip($a, $b, $c)", tolerance=EITHER_ZERO)
with_methods("pointwise", "round", "{;, 1;, 2;, -1}", kinds=ORDERED, ranks=ANY_RANK)
add("pointwise", "np.NAME($a)", names="around fix isposinf isneginf", kinds=ORDERED)
add("pointwise", "np.NAME($a)", names="real imag isreal iscomplex nan_to_num", ranks=ANY_RANK)
add("pointwise", "$a.NAME", names="real imag conj() conjugate()", ranks=ANY_RANK)
add("pointwise", "np.nan_to_num($a, nan=2.0, posinf=5.0)", kinds="fc")
add("pointwise", "np.select([$mask, $a > $b], [$a, $b], $c)", kinds=REAL)
add("pointwise", "np.NAME($a, $b{;, 0.5;, equal_nan=True})", names="isclose allclose", kinds=REAL)
add("pointwise", "np.array_equal($a, {$a;$same;$b}{;, equal_nan=True})")
add("pointwise", "np.polyval($few, $a)", **within("4 * (1 + largest($all)) ** 4"))
add("pointwise", "np.sinc($a)", kinds="f", **within("1.0"))
add("pointwise", "np.angle($a{;, deg=True})", kinds="fc", tolerance=ROUNDED)
add("pointwise", "np.astype($a, $dtype{;, copy=False})", requires="castable($a, $dtype)")
add("pointwise", "$a.astype($dtype, order={'C';'F';'A'})", requires="castable($a, $dtype)")
add(
    "pointwise",
    "$a.view($dtype).copy()",
    requires="no_nan($a, $a.view($dtype)) and $dtype != np.bool",
)
add("pointwise", "$a.astype(bfloat16).astype(np.float32)", kinds="f")
add("pointwise", "($a.astype(bfloat16) {+;*;/} $same.astype(bfloat16)).astype('f4')", kinds="f")
add("scalar", "bfloat16($item).astype('f4')", kinds="f")
_INTEGER_TYPES = "bool int8 int16 int32 int64 longlong uint8 uint16 uint32 uint64 ulonglong"
add(
    "scalar",
    "np.NAME($a)",
    names=_INTEGER_TYPES,
    ranks=(0, 1),
    requires="castable($a, $value.dtype)",
)
add("scalar", "np.NAME($a)", names="float16 float32 float64 complex64 complex128", ranks=(0, 1))

# Views and copies

add("view", "$a[$key]", "$a[$key]", "$a[$key]", "$a.T", "$a.transpose($permutation)")
add("shape", "$a[:$prefix] + $same[:$prefix]", "$a[$prefix:].sum(0)", kinds=INTEGER, is_final=True)
add("view", "$a.reshape($reshaped)", "$a.ravel()", "$a.copy()", "np.flip($a, $axes)")
add("view", "np.broadcast_to($b, $shape)", "np.roll($a, $offset, $axis)")
add("view", "np.concatenate([$a, $longer], $axis)", "np.pad($a, $pads)")
add("shape", "np.reshape($a, $reshaped{;, order='F'})", "np.transpose($a{;, $permutation})")
add(
    "shape",
    "np.ravel($a, {'C';'F';'A';'K'})",
    "$a.flatten({;'F';'K'})",
    "np.copy($a{;, 'C';, 'F'})",
)
with_methods("shape", "swapaxes", ", $axis, $axis2")
with_methods("shape", "squeeze")
with_methods("shape", "diagonal", "{;, $offset;, $offset, $axis, $axis2}", ranks=MATRICES)
add(
    "shape",
    "$a.mT",
    "np.rot90($a, $offset)",
    "np.NAME($a, $offset)",
    names="tril triu",
    ranks=MATRICES,
)
add("shape", "np.NAME($a)", names="matrix_transpose linalg.matrix_transpose", ranks=MATRICES)
add("shape", "np.NAME($a)", names="linalg.diagonal fliplr", ranks=MATRICES)
add("shape", "np.NAME($a, $axis, $axis2)", names="moveaxis rollaxis")
add("shape", "np.NAME($a)", names="atleast_1d atleast_2d atleast_3d flipud", ranks=(0, 1, 2))
add("shape", "np.NAME($a)", names="array asarray asanyarray", ranks=ANY_RANK)
add("shape", "np.NAME($a)", names="ascontiguousarray asfortranarray", ranks=ANY_RANK)
add("shape", "np.expand_dims($a, $axis)", "np.broadcast_arrays($a, $b)[1] + 0")
add("shape", "np.NAME($a, {1;2;[1, 3];[2]}, $axis)[{0;-1}]", names="split array_split")
add("shape", "np.NAME($a, {2;[1, 2]})[{0;1}]", names="hsplit vsplit dsplit", ranks=(2, 3, 3, 4))
add("shape", "np.unstack($a, axis=$axis)[{0;-1}]", "np.stack([$a, $same], $axis)")
add(
    "shape", "np.NAME([$a, $same])", names="vstack row_stack hstack dstack column_stack block array"
)
add("shape", "np.block([[$a, $same], [$other, $a]])", "np.diag($a, $offset)", ranks=(1, 2))
add("shape", "np.append($a, $longer, $axis)", "np.append($a, $b)", "np.array([$scalar, $item])")
add("shape", "np.roll($a, {$offset;$int})", "np.tile($a, {2;(2, 1);(1, 3)})", "np.diagflat($u)")
add("shape", "np.pad($a, $pads, {'edge';'reflect';'symmetric';'wrap';constant_values=3})")
add(
    "shape",
    "sliding_window_view($a, $window, $axis)",
    "as_strided($a, (2, *$shape), (0, *$a.strides)) + 0",
)
with_methods("shape", "repeat", ", $count{;, $axis}")

add("shape", "np.delete($a, {0;-1}, $axis)", "np.{r_;c_}[$a, $same]")
add("shape", "np.delete($a, {[0, -1];np.s_[::2]}, $axis)", is_final=True)  # its shape is data
add("shape", "$result = $a.copy()\n$result.shape = $reshaped")

# Creation

add("creation", "np.NAME($shape{;, $dtype;, order='F'})", names="zeros ones")
add("creation", "np.NAME($a{;, $dtype})", names="zeros_like ones_like")
add("creation", "np.full($shape, $b)")
add("creation", "np.full_like($a, $scalar)", requires="castable($scalar, $a.dtype)")
add("creation", "$result = np.NAME($shape, $a.dtype)\n$result[...] = $a", names="empty ndarray")
add("creation", "$result = np.empty_like($a)\n$result[:1] = $a[:1]\n$result[1:] = $a[:-1]")
add("creation", "np.NAME($extent{;, $extent2;, k=$offset}{;, dtype=$dtype})", names="eye tri")
add("creation", "np.identity($extent)")
add("creation", "np.arange({;$offset, }$extent{;, dtype=$dtype})", requires="$dtype != np.bool")
add("creation", "np.arange($offset, $extent, {2;0.25;0.1})", "np.indices(($extent, $count))")
add("creation", "np.linspace($float, $float2, $extent{;, False})", **within("largest($all)"))
add("creation", "np.logspace(0, {1;-2}, $extent)", tolerance="within(8 * $value)")
add("creation", "np.meshgrid($u, $w{;, indexing='ij';, sparse=True})[{0;1}]")
add("creation", "np.NAME[:$extent, $offset:5][{0;1}]", names="mgrid ogrid")
add("creation", "np.NAME_indices_from($square)[{0;1}]", names="diag tril triu")
add("creation", "np.fromfunction(lambda p, q: p * 3 - q, ($extent, $count))")

add("creation", "np.fromiter((p + p for p in $few), $few.dtype)")
add("creation", "np.fromiter([p + p for p in $few], $few.dtype)")

# Reductions and scans

with_methods("reduction", "sum", AXES + WHERE, tolerance=SUMMED)
with_methods("reduction", "max min", AXES, tolerance=EITHER_ZERO)
with_methods("reduction", "mean", AXES, tolerance=AVERAGED)
with_methods("reduction", "argmax argmin", AXIS)
add("reduction", "($a > $b).NAME({;$axes})", names="any all sum", kinds=REAL)
add("reduction", "($a * $b).sum({;$axes})", "$a + $a.sum($axis, keepdims=True)", tolerance=SUMMED)
add("reduction", "$a - $a.max($axis, keepdims=True)", kinds=ORDERED, tolerance=EITHER_ZERO)
with_methods("reduction", "cumsum", "{;, $axis;, $axis}", tolerance=SUMMED)
add("statistic", "np.sum($a, $axes, {np.float64;np.complex128})", kinds=REAL, tolerance=SUMMED)
add("statistic", "np.sum($a, $axes, $dtype)", kinds="biu", requires="not is_inexact($value)")
add("statistic", "np.sum($a, $axes, initial={1;5})", "np.nansum($a" + AXES + ")", tolerance=SUMMED)
add(
    "statistic",
    "np.NAME($a, $axes, initial=1" + WHERE + ")",
    names="amax amin",
    tolerance=EITHER_ZERO,
)
add("statistic", f"np.NAME($a{AXES})", names="nanmax nanmin ptp", tolerance=EITHER_ZERO)
add("statistic", f"np.NAME($a{AXIS})", names="nanargmax nanargmin", kinds=REAL)
add("statistic", f"np.count_nonzero($a{AXES})")
with_methods("statistic", "any all", AXES + WHERE)
with_methods("statistic", "prod", AXES + WHERE, tolerance=MULTIPLIED)
with_methods("statistic", "cumprod", "{;, $axis}", tolerance=MULTIPLIED)
with_methods("statistic", "trace", "{;, $offset}", ranks=MATRICES, tolerance=SUMMED)
add("statistic", "np.linalg.trace($a)", ranks=MATRICES, tolerance=SUMMED)
add("statistic", "np.NAME($a, axis=$axis)", names="nancumsum cumulative_sum", tolerance=SUMMED)
add(
    "statistic",
    "np.NAME($a, axis=$axis)",
    names="nanprod nancumprod cumulative_prod",
    tolerance=MULTIPLIED,
)
add("statistic", f"np.nanmean($a{AXES})", **within("largest($a)", "$a.size", "moderate($a)"))
add("statistic", "np.average($a, $axis, 1 + ($same > 0))", **within("largest($a)", "$a.size"))
for _name, _power in (("var", 2), ("std", 1)):
    _spread = within(f"4 * largest($a) ** {_power}", "$a.size", "moderate($a)")
    with_methods("statistic", _name, AXES + "{;, ddof=1}", **_spread)
    add("statistic", f"np.nan{_name}($a{AXES})", **_spread)
_norm = within("magnitude($value)", "$a.size", "moderate($a)")
add("statistic", "np.linalg.norm($a{;, {None;1;2;3;np.inf}, $axis})", **_norm)
add("statistic", "np.linalg.vector_norm($a, axis=$axes{;, ord=1})", **_norm)
add("statistic", "np.linalg.matrix_norm($a{;, ord=1;, ord=np.inf})", ranks=MATRICES, **_norm)
add("statistic", "np.add.NAME($a, $axis)", names="reduce accumulate", tolerance=SUMMED)
for _method in ("reduce", "accumulate"):
    _call = f"np.NAME.{_method}($a, $axis)"
    add("statistic", _call, names=EXTREMES, tolerance=EITHER_ZERO)
    add("statistic", _call, names="subtract bitwise_xor bitwise_and logical_or gcd", kinds="biu")
add("statistic", "np.diff($a, {1;1;2}, $axis)", "np.ediff1d($a)")
add(
    "statistic", "np.gradient($a{;, 0.5}, axis=$axis{;, edge_order=2})", **within("8 * largest($a)")
)
add("statistic", "np.trapezoid($a, axis=$axis)", tolerance=AVERAGED)

# Inexact values that the compiled program need never store

_SOFTMAX = "$result = np.exp($a - $a.max($axis, keepdims=True))\n"
_SOFTMAX += "$result = $result / $result.sum($axis, keepdims=True)"
add("fused", _SOFTMAX, kinds="f", **within("1.0", "$a.shape[$axis]", "finite($a)"))
add("fused", "np.tanh($a * $b).sum($axis)", kinds="f", **within("$a.size", "$a.shape[$axis]"))
add("fused", "np.exp(-$a * $a) * np.cos($a[::-1]) + np.sin($a)", kinds="f", **within("2.0"))
add("fused", "$a - $a.mean($axis, keepdims=True)", **within("2 * largest($a)", "$a.shape[$axis]"))
add(
    "fused",
    "(($a - $b) ** 2).mean($axes)",
    kinds="f",
    **within("4 * largest($all) ** 2", "$a.size"),
)

# Contractions

add("product", "$a @ $matrix", "$a @ $matrix", "$a @ $row", tolerance=SUMMED)
# An axis may be summed before the product, and inf * (0 + 1) is not inf * 0 + inf * 1.
add("product", "np.einsum($einsum)", tolerance=SUMMED, requires="finite($all)")
add("product", "$column @ $a", "$a.mT @ $peer", ranks=(2, 3), tolerance=SUMMED)
add("product", "$a @ $matrix + $bias", ranks=(2, 3), tolerance=SUMMED)
add("contraction", "np.NAME($a, $matrix)", names="matmul linalg.matmul", tolerance=SUMMED)
with_methods("contraction", "dot", ", {$matrix;$row}", ranks=(1, 2), tolerance=SUMMED)
# BLAS may lose the sign of a zero here, and takes 0 * NaN for 0.
add("contraction", "np.dot($a, $scalar)", tolerance=AVERAGED, requires="finite($all)")
add(
    "contraction",
    "np.NAME($a, {$same;$row})",
    names="vecdot linalg.vecdot inner",
    ranks=(1, 2),
    tolerance=SUMMED,
)
add(
    "contraction", "np.matvec($a, $row)", "np.vecmat($column, $a)", ranks=MATRICES, tolerance=SUMMED
)
add("contraction", "np.vdot($a, $same)", tolerance=SUMMED)
add(
    "contraction",
    "np.einsum($einsum, optimize=True)",
    requires="one_dtype($all) and finite($all)",
    tolerance=AVERAGED,
)
add("contraction", "np.NAME($u, $w)", names="outer linalg.outer", on_complex=SUMMED)
add("contraction", "np.NAME($tensordot)", names="tensordot linalg.tensordot", tolerance=SUMMED)
add(
    "contraction",
    "np.linalg.multi_dot([$a, $square, $matrix])",
    ranks=(2,),
    requires="finite($all)",
    tolerance=SUMMED,
)
add(
    "contraction",
    "np.NAME($triples, $triple)",
    names="cross linalg.cross",
    **within("2 * largest($all) ** 2"),
)
add(
    "contraction",
    "np.NAME($u, $w, {'full';'same';'valid'})",
    names="convolve correlate",
    tolerance=SUMMED,
)
add("contraction", "ops.conv($conv)", kinds="fffi", ranks=(3, 4), tolerance=SUMMED)
add("contraction", "$a @= $square", kinds=INTEGER, ranks=(2, 3), writes="$a")

# Indexing by arrays, and searching

add("gather", "$a[$fancy_key]", "$a[$fancy_key]", "$a[$risky_place]", "$a.flat[{0;-1;1:;::2}]")
with_methods("gather", "take", ", $ids, $axis{;;, mode='clip';, mode='wrap'}")
add(
    "gather",
    "np.take_along_axis($a, $ids_along, $axis)",
    "np.unravel_index($bins, ($extent, 2))[0].copy()",  # NumPy's are columns of one array
)
add("gather", "$a[np.ix_($places, [-1, 0, 0])]", ranks=MATRICES)
add("gather", "$a[$mask].sum()", tolerance="summed(lambda each: each($a)[$mask].sum())")
add("gather", "$a[{$mask;$row_mask}]", "$a[$mask] + 1", "np.where($mask)[0]", is_final=True)
add("gather", "np.NAME($a)", "$a.nonzero()", names="nonzero argwhere flatnonzero", is_final=True)
add(
    "gather", "np.NAME($table, $a{;, 'right'})", "$table.NAME($a)", names="searchsorted", kinds=REAL
)
add("gather", "np.digitize($a, $table{;, right=True})", kinds=REAL)
add("gather", "np.interp($a, $table, $row)", kinds=ORDERED, **within("2 * largest($row)"))
add("gather", "np.bincount($bins, minlength=$extent)", ranks=(1,), is_final=True)
_WEIGHTED = "summed(lambda each: np.bincount($bins, each($a)))"
add("gather", "np.bincount($bins, $a)", kinds=REAL, ranks=(1,), tolerance=_WEIGHTED, is_final=True)

# Order statistics and small linear algebra. Which of two equal zeros comes first is left open.

_sorted = {"kinds": REAL, "tolerance": EITHER_ZERO}
add("gather", "np.sort($a, $axis)", "np.partition($a, 0, $axis).take(0, $axis)", **_sorted)
add("gather", "np.argsort($a, $axis, 'stable')", "$a.argsort(stable=True)")
_LEAST = "np.take_along_axis($a, NAME[..., :1], -1)"
for _order in ("np.argpartition($a, 0)", "$a.argpartition(0)"):
    add("gather", _LEAST.replace("NAME", _order), **_sorted)
add("gather", "$a.sort($axis, 'stable')", "$a[..., :2].partition(0)", writes="$a", kinds="biu")
add("statistic", f"np.NAME($a{AXES})", names="median nanmedian", kinds=REAL, requires=TAME)
for _names, _q in (("quantile nanquantile", "0.3"), ("percentile nanpercentile", "{50;[10, 100]}")):
    add("statistic", f"np.NAME($a, {_q}{AXES})", names=_names, requires="$a.size", **_sorted)
_UNIQUE = "unique_counts unique_inverse unique_all"
add("gather", "np.unique($a)", "np.unique($a, True, True, True)", is_final=True, kinds="biu")
add("gather", "np.NAME($a)[-1]", names=_UNIQUE, is_final=True, kinds="biu")
add("gather", "np.union1d($a, $a)", is_final=True, kinds="biu")  # a host call
add("gather", "np.isin($a, $b{;, invert=True})", kinds=REAL)
_binned = {"kinds": ORDERED, "requires": "small_whole($all)", "is_final": True}
add("gather", "np.histogram($a, {3;[0, 1, 5]})[0]", "np.histogram2d($a, $a, 2)[0]", **_binned)
add("contraction", "np.kron($a, [1, 2])", kinds=REAL, is_final=True)
_DEFINITE, _solved = "np.eye(2) + $mask[..., None, None]", within("4") | {"is_final": True}
add("contraction", f"np.linalg.NAME({_DEFINITE})", names="inv det cholesky", **_solved)
add("contraction", f"np.linalg.NAME({_DEFINITE}, [1, 2])", names="solve", **_solved)
add("contraction", f"np.linalg.NAME({_DEFINITE})", names="eigvalsh svdvals", **_solved)
add("contraction", f"np.linalg.NAME({_DEFINITE})[1]", names="eigh svd qr", **_solved)
add("contraction", "np.linalg.lstsq(np.eye(2) + $mask.any(), [1, 2])[0]", **_solved)
add("contraction", f"np.linalg.slogdet({_DEFINITE})[1]", **_solved)
add("contraction", f"np.linalg.matrix_power({_DEFINITE}, 3)", **_solved)
add("contraction", "np.NAME(np.append($mask, [0, 1]))", names="cov corrcoef", **_solved)

# Writes

assignment("write", "$a[...]", "$b")
assignment("write", "$a[...]", "$a + $b", "$b * $c", "$same - $a", kinds=REAL)
assignment("write", "$a[$key]", "$for_key", "$for_key")
add("write", "$a NAME $b", names="+= += -= *=", kinds=REAL, writes="$a")
add("write", "$a[$key] NAME $for_key", names="+= -=", writes="$a")
add("write", "np.add($b, $same, out=$a)", writes="$a")
_STENCILS = "$a[$left] + $a[$right]", "$a[$left] - 2 * $a[$above] + $a[$right]"
assignment("stencil", "$a[$here]", *_STENCILS, "$a[$left] * $same[$right]", kinds=ORDERED)
assignment("stencil", "$a[$here]", "$a[$left]")
assignment("stencil", "$a[...]", "$a[::-1] + $b", "np.roll($a, $offset, $axis) - $a")
add("stencil", "$a[$here] += $a[$left] - $a[$right]", writes="$a")
add("stencil", "$a[:$side, :$side] += $a[:$side, :$side].T", ranks=(2,), writes="$a")
add("stencil", *_STENCILS, kinds=ORDERED)
add("scatter", "$a NAME $b", names="/= //= %=", kinds=ORDERED, writes="$a")
add("scatter", "$a NAME $b", "$a **= 2", names="&= |= ^= <<= >>=", kinds="biu", writes="$a")
assignment(
    "scatter", "$a[$mask]", "$scalar", "$same[$mask] + $a[$mask]", requires="apart($a, $mask)"
)
assignment("scatter", "$a[$fancy_key]", "$for_fancy_key", requires="apart($a, $for_fancy_key)")
assignment("scatter", "$a.flat[{0;-1;::2}]", "$scalar")
add("scatter", "$a[$fancy_key] += $for_fancy_key", "$a[$mask] += 1", writes="$a")
_AT = "np.NAME.at($a, np.s_[$fancy_key], $for_fancy_key)"
add(
    "scatter",
    _AT,
    names="add subtract",
    kinds="iuf",
    writes="$a",
    requires="castable($for_fancy_key, $a.dtype)",
)
add("scatter", _AT, names="maximum bitwise_or", kinds="biu", writes="$a")
_STORING = {"writes": "$a", "requires": "castable($scalar, $a.dtype)"}
add("scatter", "$a.fill($scalar)", "np.put_along_axis($a, $ids_along, $scalar, $axis)", **_STORING)
add("scatter", "np.fill_diagonal($a, $scalar)", ranks=(2,), **_STORING)
add("scatter", "np.copyto($a, $b{;, where=$mask})", writes="$a", requires="apart($a, $mask, $b)")
add("scatter", "np.putmask($a, $mask, $same)", writes="$a", requires="apart($a, $mask, $same)")
add("scatter", "$a.NAME[...] = $same.real", names="real imag", kinds="c", writes="$a")
add(
    "scatter",
    "np.cumsum($same, $axis, out=$a)",
    "np.clip($same, 1, 5, out=$a)",
    kinds="i",
    writes="$a",
)
add(
    "scatter",
    "np.NAME($same, $axis, out=$a[:1].swapaxes(0, $axis), keepdims=True)",
    names="sum max",
    kinds="i",
    writes="$a",
)
add("scatter", "np.matmul($same, $square, out=$a)", kinds=INTEGER, ranks=(2, 3), writes="$a")

# Functions of functions

_CHOICE = "lambda p, q: p - q if p > q else q * p"
add("callback", f"ops.map({_CHOICE}, $a, $b)", kinds=ORDERED)
add("callback", "np.vectorize(lambda p: p + p)($a)", kinds="f", requires="$a.dtype == 'f8'")
add("callback", "ops.reduce(lambda p, q: p + q, $a, 0, $axes)", kinds=INTEGER)
add("callback", "ops.reduce_window(max, $a, 0, $pooling)", kinds=INTEGER)
add("callback", "np.apply_along_axis(lambda p: p[::-1] + p[0], $axis, $a)")
add("callback", "np.apply_over_axes(np.sum, $a, [$axis])", tolerance=SUMMED)
add("callback", "np.piecewise($a, [$a < 0, $a > 2], [lambda p: -p, 1, 0])", kinds="if")
add("callback", "ops.host_call(np.flip, $a + 0, like=$a + 0).copy()", kinds=ORDERED)

# What is known before the program runs

add(
    "metadata",
    "np.NAME($a)",
    names="ndim shape size isfortran iscomplexobj isrealobj",
    is_final=True,
)
add("metadata", "$a.NAME", names="shape size nbytes device flags.c_contiguous", is_final=True)
add("metadata", "$item.NAME", names="shape size", is_final=True)
add("metadata", "len($a)", "np.broadcast_shapes($a[:$prefix].shape, (1,))", is_final=True)
add("metadata", "np.result_type($a, $b).name", "np.can_cast($a, $dtype)", is_final=True)
add("metadata", "np.common_type($a)(1)", "np.finfo($item).eps", kinds="f")
add("metadata", "np.iinfo($item).min", kinds=INTEGER)

add(
    "metadata",
    "np.issubdtype($item, np.floating)",
    "np.promote_types($item, 'f4').name",
    is_final=True,
)
_REJECTED = "try:\n    $result = np.isdtype($item, 'bool')\nexcept TypeError:\n    $result = None"
add("metadata", _REJECTED, is_final=True)
add("metadata", "$a.__array_namespace__().negative($a)", "$a.to_device('cpu')")

add("metadata", "$item.NAME", names="shape size", is_final=True)

# Python numbers

add("scalar", "$int NAME $int2", names="+ - * // % & | ^ / <")
add("scalar", "$int NAME $count", names="<< >> **")
add("scalar", "$float NAME {$float2;$int}", names="+ - * / // % <=")
add("scalar", "$item NAME $scalar", names="+ - * / >", kinds=REAL)
add("scalar", "NAME({$item;$float;$int})", names="int float bool complex abs", kinds=REAL)
add("scalar", "$item.item()", "$item.tolist()")
add("scalar", "np.array($a.tolist())", kinds="f", ranks=(1, 2))
add("scalar", "NAME($int, $int2)", names="min max math.gcd math.lcm")
add("scalar", "NAME($float, $float2)", names="min max math.fmod math.isclose")
add("scalar", "math.copysign($float, $float2)", requires="no_nan($float2)")
add("scalar", "round($float)", "$float.is_integer()", "math.ldexp($float, $offset)", "pow($int, 2)")
add("scalar", "$int.NAME()", "math.isqrt($int)", names="bit_length bit_count")
add("scalar", "math.NAME($float)", names="floor ceil trunc sqrt fabs isnan isinf isfinite")
add("scalar", "math.NAME($float)[{0;1}]", names="modf frexp")
_ANALYTIC = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
_REAL_ONLY = "cbrt exp2 expm1 log2 log1p degrees radians erf erfc"
add("scalar", "math.NAME($float)", names=f"{_ANALYTIC} {_REAL_ONLY}", tolerance=ROUNDED)
add("scalar", "math.NAME($float, $float2)", names="atan2 pow hypot", tolerance=ROUNDED)
add("scalar", "math.NAME($float % 7 + 3)", names="gamma lgamma", **within("$value", "16", ""))
add("scalar", "math.dist(($float, 1), (2, $float2))", tolerance=ROUNDED)
add("scalar", "cmath.NAME($complex)", names=_ANALYTIC, tolerance="rounded($value, floor=1)")
add("scalar", "cmath.NAME($complex)", names="isnan isinf isfinite")
add("scalar", "cmath.phase($complex)", "cmath.polar($complex)[{0;1}]", tolerance=ROUNDED)
add("scalar", "cmath.rect($float, $float2)", "$complex {*;/} ($float + 1j)", tolerance=ROUNDED)

# Python loops over arrays

add("nest", "$nest", kinds="iuff", ranks=(1, 2, 3), writes="$a")
add("iteration", "NAME($a)", "NAME(p > 1 for p in $a)", names="any all", kinds=REAL, ranks=(1,))
add("iteration", "NAME($a)", names="sum min max math.prod", kinds=INTEGER, ranks=(1,))
for _header, _statement in {
    "j in range(1, len($a))": "$result[j] += $result[j - 1]",
    "j, p in enumerate($a)": "$result[-1 - j] += p",
    "p, q in zip($a, $same)": "$result[0] -= p + q",
    "p in np.nditer($a.copy())": "$result[0] += p",
    "j in range($prefix)": "$result[j] -= $a[-1 - j]",
    "p in reversed($a)": "$result[-1] = p - $result[-1]",
    "at in np.ndindex($a.shape)": "$result[at] += $same[at]",
    "at, p in np.ndenumerate($a)": "$result[at] -= p + p",
    "j, k in itertools.product(range(len($a)), range(2))": "$result[j] += $a[k - 1]",
    "j in itertools.count()": "if j >= len($a):\n        break\n    $result[j] += $a[0]",
}.items():
    add("iteration", f"$result = $a.copy()\nfor {_header}:\n    {_statement}", ranks=(1, 2))
