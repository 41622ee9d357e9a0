"""The form of a variant: a flag for each arm but the last, then the numbers, then the other arms.

Arms of one dtype, such as `float` and `np.float64`, share one SSA number, and a constant arm leaves
its value in each of those. So `total + x[i]` is the same addition whether `total` is still the
Python `0` or not, and `flattening` can see that.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any

import numpy as np
from mlir import ir

from ngjit.frontend.control.forms import Form, Meeting
from ngjit.frontend.control.scalar_forms import ScalarForm, scalar_form
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.variant import Arm, Variant, arms_of, possible_values, variant_of
from ngjit.immutable import immutable
from ngjit.ir.casts import number_constant, parts
from ngjit.ir.logic.equivalence import Equivalence
from ngjit.ir.logic.flags import any_flag, negation
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, DType
from ngjit.quiet import warnings_ignored

# The uses of a variant are compiled once for each arm.
MAX_ARMS = 8
# Of one type; enough for both limits of a clamp. A counter would have no end of them.
MAX_CONSTANT_ARMS = 2


@immutable()
class VariantForm(Form):
    arms: tuple[Form, ...]
    original: Variant | None = field(default=None, compare=False)  # if it is on every path

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, VariantForm) and self.arms == other.arms
        return is_alike and self.original is getattr(other, "original", None)

    @property
    def dtypes(self) -> list[DType]:
        numbers = (arm for arm in self.arms if isinstance(arm, ScalarForm))
        return list(dict.fromkeys(arm.dtype for arm in numbers if arm.constant is None))

    def admits(self, value: Any) -> bool:
        return all(any(arm.admits(x) for arm in self.arms) for x in possible_values(value))

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.original is not None:
            return []
        if type(value) is Variant:
            given = list(arms_of(value))
        else:
            given = [] if value is IRRELEVANT else [Arm(constant(True, BOOL), value)]
        homes = [next(form for form in self.arms if form.admits(arm.value)) for arm in given]
        housed = [[a for a, home in zip(given, homes, strict=True) if home is f] for f in self.arms]
        flat = [any_flag(arm.flag for arm in arms).value for arms in housed[:-1]]
        for dtype in self.dtypes:
            flat += _shared_number(given, dtype)
        for form, arms in zip(self.arms, housed, strict=True):
            if not isinstance(form, ScalarForm):
                flat += form.flatten(arms[0].value if arms else IRRELEVANT)
        return flat

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.original is not None:
            return self.original
        flags = [Val(next(values), BOOL) for _ in self.arms[:-1]]
        flags.append(negation(any_flag(flags)))
        numbers = {dtype: ScalarForm(dtype, False).rebuild(values).number for dtype in self.dtypes}

        def arm(flag: Val, form: Form) -> Arm:
            if not isinstance(form, ScalarForm):
                return Arm(flag, form.rebuild(values))
            if form.constant is None:
                return Arm(flag, TracedScalar(numbers[form.dtype], form.is_python))
            known: dict[ir.Value, Any] = {}
            for dtype, number in numbers.items():
                left = _left_in(form.constant, dtype)
                known |= dict(
                    zip(
                        (part.value for part in parts(number)), (left.real, left.imag), strict=False
                    )
                )
            return Arm(flag, form.constant, known)

        return variant_of(list(map(arm, flags, self.arms)))

    def wants_peeling(self, start: Form, last: Form, has_branches: bool) -> bool:
        """An arm that only the first iteration has costs little if it is in a shared number."""
        lasting = arm_forms(last)
        passing = [arm for arm in arm_forms(start) if all(arm.kind != x.kind for x in lasting)]
        dtypes = [arm.dtype for arm in lasting if isinstance(arm, ScalarForm)]
        return any(
            has_branches
            or not isinstance(arm, ScalarForm)
            or (arm.constant is None and arm.dtype not in dtypes)
            for arm in passing
        )

    def __str__(self) -> str:
        return " or ".join(dict.fromkeys(map(str, self.arms)))


def arm_forms(form: Form) -> tuple[Form, ...]:
    return form.arms if isinstance(form, VariantForm) else (form,)


def are_numbers(arms: Sequence[Form]) -> bool:
    return all(isinstance(arm, ScalarForm) for arm in arms)


def by_kind(arms: Sequence[Form]) -> list[list[Form]]:
    groups: list[list[Form]] = []
    for arm in arms:
        group = next((each for each in groups if each[0].kind == arm.kind), None)
        if group is None:
            groups.append([arm])
        else:
            group.append(arm)
    return groups


def joined_arms(groups: list[list[Form]], meeting: Meeting) -> list[Form]:
    """An arm for each group of one kind, or a few for its constants. The most general come last."""
    arms: list[Form] = []
    for group in groups:
        if isinstance(first := group[0], ScalarForm):
            distinct = [each for at, each in enumerate(group) if each not in group[:at]]
            are_few = len(distinct) <= MAX_CONSTANT_ARMS and all(map(_is_constant, distinct))
            arms += distinct if are_few else [ScalarForm(first.dtype, first.is_python)]
        else:
            arms.append(functools.reduce(lambda a, b: a.join(b, meeting), group))
    return sorted(arms, key=_generality)


def _is_constant(arm: Form) -> bool:
    return isinstance(arm, ScalarForm) and arm.constant is not None


def _generality(arm: Form) -> int:
    if not isinstance(arm, ScalarForm):
        return 0
    return (
        1
        if _is_constant(arm)
        else 2
        if arm.dtype.kind == "c" and arm.is_python
        else 4 - arm.is_python
    )


def _left_in(number: Any, dtype: DType) -> Any:
    """What a constant arm leaves in the number of this dtype. Any value would be sound."""
    with warnings_ignored(), np.errstate(all="ignore"):
        return np.asarray(number).astype(dtype)[()]


def _shared_number(arms: Sequence[Arm], dtype: DType) -> list[ir.Value]:
    """The number of whichever arm is real, if that has the dtype or is a constant."""
    flat = None
    for arm in reversed(arms):
        if isinstance(arm.value, TracedScalar):
            if arm.value.dtype != dtype:
                continue
            number = arm.value.number
        elif scalar_form(arm.value, None):
            number = number_constant(_left_in(arm.value, dtype), dtype)
        else:
            continue
        own, equivalence = [part.value for part in parts(number)], Equivalence(arm.known)
        flat = own if flat is None else equivalence.chosen(arm.flag, own, flat)
    return flat or ScalarForm(dtype, False).flatten(IRRELEVANT)
