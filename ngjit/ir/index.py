"""Reading an `Index` from IR, bounding it, and emitting it.

`a[i - 1]` inside `range(1, 100)` is seen to need no check. Only `emit_index` emits any IR.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from mlir import ir

from ngjit.ir.analyses import analysis, current_analyses
from ngjit.ir.bounds import Bounds, is_choice, is_monomial, side_limits
from ngjit.ir.context import per_context
from ngjit.ir.linear import (
    OPERATIONS,
    Apply,
    Index,
    Linear,
    atom,
    atoms_in,
    constant_part,
    factors_of,
    is_size,
    terms_of,
    values_in,
    within,
)
from ngjit.ir.operations import ancestors, definer, emit, producer
from ngjit.ir.scalar import Val, constant_of, typed_constant
from ngjit.ir.sizes import varying_size
from ngjit.ir.strides import usual_value
from ngjit.ir.types import INT64, index_type, integer_type

INT64_MIN, INT64_MAX = -(1 << 63), (1 << 63) - 1
# Bounding splits into two cases at each min or max; past this many, intervals have to do.
MAX_CASE_SPLITS = 6
# So they do after this many eliminations for one question, since each case may split again.
MAX_ELIMINATIONS = 200


def least(left: Index, right: Index) -> Index:
    if at_most(left, right):
        return left
    return right if at_most(right, left) else atom(Apply("minsi", left, right))


def greatest(left: Index, right: Index) -> Index:
    if at_most(right, left):
        return left
    return right if at_most(left, right) else atom(Apply("maxsi", left, right))


def is_negative(index: Index) -> Index:
    """1 where the index is negative, else 0."""
    if lower_bound(index) >= 0 or upper_bound(index) < 0:
        return int(upper_bound(index) < 0)
    return -atom(Apply("shrsi", index, 63))


def ceil_div(index: Index, divisor: Index) -> Index:
    return (index + (divisor - 1)) // divisor


def is_multiple(index: Index, factor: int) -> bool:
    """Can the index be proved to be a multiple of `factor`?"""
    if isinstance(index, int):
        return index % factor == 0
    return only_remainder(index, factor) == 0


def only_remainder(index: Index, divisor: int) -> int | None:
    """The one remainder besides 0 that the index can leave: 0 if there is none, None if several."""
    found = _remainders(index, divisor) - {0}
    return None if len(found) > 1 else max(found, default=0)


def _remainders(index: Index, divisor: int) -> set[int]:
    def of_sum(part: Index) -> set[int]:
        found = {constant_part(part) % divisor}
        for key, coefficient in terms_of(part).items():
            if coefficient % divisor:
                own = of_choices.get(key) or range(divisor)
                found = {(old + coefficient * each) % divisor for old in found for each in own}
        return found

    of_choices: dict[Apply, set[int]] = {}
    if any(coefficient % divisor for coefficient in terms_of(index).values()):
        for key in filter(is_choice, atoms_in(index)):
            of_choices[key] = of_sum(key.left) | of_sum(key.right)
    return of_sum(index)


def at_most(left: Index, right: Index) -> bool:
    """Can `left <= right` be proved?"""
    return upper_bound(left - right) <= 0


def lower_bound(index: Index) -> int:
    return -upper_bound(-index)


def upper_bound(index: Index) -> int:
    return _ranges(None).upper_bound(index) if isinstance(index, Linear) else index


class Ranges(Bounds[None]):
    """Bounds that hold everywhere. They need no order of operations, so they serve the tracer."""

    def __init__(self) -> None:
        super().__init__()
        self._intervals: dict[Any, tuple[int, int]] = {}  # of atoms
        self._eliminations = 0

    def upper_bound(self, index: Index) -> int:
        """Parts are bounded first, so that a deep index takes neither a deep stack nor long."""
        if not isinstance(index, Linear):
            return index
        if (index, None) in self._uppers:
            return self._uppers[index, None]
        outer = self._eliminations
        self._bound_parts(index)
        self._eliminations = 0
        bound = self.upper(index, None)
        self._eliminations = outer
        return bound

    def _bound_parts(self, index: Index) -> None:
        for key in atoms_in(index, self._intervals):
            _height(key)
            if is_monomial(key):
                sides = (self._intervals[each] for each in factors_of(key))
                corners = list(map(math.prod, itertools.product(*sides)))
                self._intervals[key] = min(corners), max(corners)
            else:
                low, high = _range(key)
                self._intervals[key] = lower_bound(low), upper_bound(high)

    def rough_interval(self, index: Index) -> tuple[int, int]:
        """With each term at its own extreme, which is quick."""
        self._bound_parts(index)
        ends = [sorted(n * end for end in self._intervals[k]) for k, n in terms_of(index).items()]
        low, high = (constant_part(index) + sum(each[side] for each in ends) for side in (0, 1))
        return low, high

    def upper(self, index: Index, place: None) -> int:
        if isinstance(index, Linear) and (index, place) not in self._uppers:
            self._eliminations += 1
            if self._eliminations > MAX_ELIMINATIONS:
                return self.rough_interval(index)[1]
        return super().upper(index, place)

    def leading(self, index: Linear) -> Any:
        """Outer choices and innermost counters first, so that `j - i` cancels."""
        choices = _few_choices(index)

        def urgency(key: Any) -> tuple[int, ...]:
            first, *sizes = factors_of(key)
            if first in choices:
                return 1, _height(first), len(sizes)
            return 0, _loop_depth(first), bool(sizes) or _is_share_of_size(first), _height(key)

        return max(index.terms, key=urgency)

    def inequalities(self, index: Linear, key: Any, place: None) -> list[Any]:
        if is_monomial(key):
            return []
        if _is_share_of_size(key):
            return within(atom(key) * key.right, key.left - (key.right - 1), key.left)
        return side_limits(key) if key in _few_choices(index) else range_limits(key)

    def splits(self, index: Linear, key: Any, coefficient: int) -> bool:
        return super().splits(index, key, coefficient) and bool(_few_choices(index))


class _UsualRanges(Ranges):
    """With each varying size at its usual value. These are estimates, and prove nothing."""

    def inequalities(self, index: Linear, key: Any, place: None) -> list[Any]:
        if size := varying_size(key):
            return within(atom(key), size.usual, size.usual)
        if isinstance(key, Apply) and not is_monomial(key) and key not in _few_choices(index):
            return within(atom(key), *_range_of_operation(key, self))
        return super().inequalities(index, key, place)


def usual_bound(index: Index) -> int:
    """For cost models: `upper_bound`, if the sizes that vary are as they usually are."""
    return usual_value(index) if is_size(index) else _usual_ranges(None).upper_bound(index)


def has_varying_size(index: Index) -> bool:
    return any(map(varying_size, values_in(index)))


@analysis
def _usual_ranges(_: None) -> Ranges:
    return _UsualRanges()


@analysis
def _ranges(_: None) -> Ranges:
    return Ranges()


def _few_choices(index: Linear) -> list[Apply]:
    choices = dict.fromkeys(filter(is_choice, (factors_of(key)[0] for key in index.terms)))
    return list(choices) if len(choices) <= MAX_CASE_SPLITS else []


def _is_share_of_size(key: Any) -> bool:
    """Such as a number of tiles. An interval says little of it, since a size's range is wide."""
    is_quotient = isinstance(key, Apply) and key.name == "floordivsi"
    return is_quotient and isinstance(key.right, int) and is_size(key.left)


@analysis
def range_limits(key: Any) -> list[Any]:
    """The two inequalities that an atom's own definition gives."""
    return within(atom(key), *_range(key))


@analysis
def _height(key: Any) -> int:
    sides = (key.left, key.right) if isinstance(key, Apply) else ()
    return max((_height(each) + 1 for side in sides for each in terms_of(side)), default=0)


@analysis
def _loop_depth(key: Any) -> int:
    return sum(1 for _ in ancestors(definer(key))) if is_induction_variable(key) else 0


def is_induction_variable(key: Any) -> bool:
    return (
        isinstance(key, ir.BlockArgument) and key.arg_number == 0 and definer(key).name == "scf.for"
    )


@analysis
def _range(key: Any) -> tuple[Index, Index]:
    """The least and the greatest value of an atom."""
    if isinstance(key, Apply):
        return _range_of_operation(key, _ranges(None))
    if size := varying_size(key):
        return size.least, size.most
    if is_induction_variable(key):
        start, stop, step = (index_of(bound) for bound in definer(key).operands[:3])
        if isinstance(stop - start, int) and isinstance(step, int):
            return start, start + (stop - start - 1) // step * step
        return start, stop - 1
    op = producer(key)
    if op is not None and op.name in ("arith.extui", "arith.extsi"):
        span = 1 << op.operands[0].type.width
        return (0, span - 1) if op.name == "arith.extui" else (-span // 2, span // 2 - 1)
    if op is not None and op.name == "ng.index":
        return 0, upper_bound(index_of(op.operands[1])) - 1
    if op is not None and op.name == "arith.andi":
        masks = [mask for mask in map(constant_of, op.operands) if mask is not None and mask >= 0]
        return (0, int(masks[0])) if masks else (INT64_MIN, INT64_MAX)
    return INT64_MIN, INT64_MAX


def _range_of_operation(key: Apply, ranges: Ranges) -> tuple[int, int]:
    corners = [
        OPERATIONS[key.name](left, right)
        for left in (-ranges.upper_bound(-key.left), ranges.upper_bound(key.left))
        for right in (-ranges.upper_bound(-key.right), ranges.upper_bound(key.right))
    ]
    return min(corners), max(corners)


def fits_int64(index: Index) -> bool:
    low, high = _ranges(None).rough_interval(index)
    if low >= INT64_MIN and high <= INT64_MAX:
        return True
    return lower_bound(index) >= INT64_MIN and upper_bound(index) <= INT64_MAX


_ARITHMETIC: dict[str, Callable[[Index, Index], Index]] = {
    f"{dialect}.{name}{suffix}": combine
    for name, combine in (("addi", operator.add), ("subi", operator.sub), ("muli", operator.mul))
    for dialect, suffix in (("arith", ""), ("ng", "_checked"))
}
_READABLE = {
    *_ARITHMETIC,
    *(
        f"arith.{name}"
        for name in ("constant", "index_cast", "minsi", "maxsi", "floordivsi", "shrsi")
    ),
}


def exact_result(op: ir.Operation) -> Index:
    """What a sum, a difference or a product is if it does not wrap around."""
    return _ARITHMETIC[op.name](*map(index_of, op.operands))


@analysis
def index_of(value: ir.Value) -> Index:
    """Read an i64 or index value as a sum. A value that may have wrapped around is an atom."""
    op = producer(value)
    name = op.name if op is not None else ""
    if op is None or name not in _READABLE or _depth(value) >= MAX_READ_DEPTH:
        return atom(value)
    if name == "arith.constant":
        return int(op.attributes["value"].value)
    if name == "arith.index_cast":
        return index_of(op.operands[0])
    if name in _ARITHMETIC:
        result = exact_result(op)
        cannot_wrap = name.startswith("ng.") or op.attributes["overflowFlags"] == no_signed_wrap()
        is_exact = (cannot_wrap and isinstance(result, Linear)) or fits_int64(result)
        return result if is_exact else atom(value)
    left, right = map(index_of, op.operands)
    if name == "arith.floordivsi":
        return left // right if is_size(right) and lower_bound(right) > 0 else atom(value)
    if name == "arith.shrsi":
        return -is_negative(left) if right == 63 else atom(value)
    return least(left, right) if name == "arith.minsi" else greatest(left, right)


# An unrolled loop makes chains of thousands of additions; reading stops well within the stack.
MAX_READ_DEPTH = 24


def _depth(value: ir.Value) -> int:
    """The longest chain of readable operations that ends in the value."""
    depths: dict[ir.Value, int] = current_analyses().results[_depth]
    pending = [value]
    while value not in depths:
        op = producer(pending[-1])
        is_readable = op is not None and op.name in _READABLE
        operands = list(op.operands) if op is not None and is_readable else []
        if unknown := [each for each in operands if each not in depths]:
            pending += unknown
        else:
            depths[pending.pop()] = max((depths[each] + 1 for each in operands), default=0)
    return depths[value]


@per_context
def no_signed_wrap() -> ir.Attribute:
    return ir.Attribute.parse("#arith.overflow<nsw>")


def emit_index(index: Index, type_: ir.Type | None = None) -> ir.Value:
    """Compute the index at the insertion point, as an `index` value or as `type_`."""
    type_ = type_ or index_type()

    def summed(part: Index) -> ir.Value:
        # A number beyond int64 is emitted wrapped, and the sum is right only if it wraps back.
        is_exact = all(map(fits_int64, (constant_part(part), *terms_of(part).values())))

        def apply(name: str, left: ir.Value, right: ir.Value) -> ir.Value:
            flags = {"overflowFlags": no_signed_wrap()} if is_exact else {}
            return emit(f"arith.{name}", [left, right], [type_], **flags).result

        total = None
        for key, coefficient in terms_of(part).items():
            term = emitted[key]
            if coefficient != 1:
                term = apply("muli", term, typed_constant(coefficient, type_))
            total = term if total is None else apply("addi", total, term)
        if total is not None and not constant_part(part):
            return total
        offset = typed_constant(constant_part(part), type_)
        return offset if total is None else apply("addi", total, offset)

    emitted: dict[Any, ir.Value] = {}
    for key in atoms_in(index):
        if isinstance(key, Apply):
            flags = {"overflowFlags": no_signed_wrap()} if key.name == "muli" else {}
            sides = [summed(key.left), summed(key.right)]
            emitted[key] = emit(f"arith.{key.name}", sides, [type_], **flags).result
        else:
            is_typed = key.type == type_
            emitted[key] = key if is_typed else emit("arith.index_cast", [key], [type_]).result
    return summed(index)


def index_val(index: Index) -> Val:
    """The index as an int64."""
    return Val(emit_index(index, integer_type(64)), INT64)
