"""Finding the form of any value, and the form that covers two."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, cast

from mlir import ir

from ngjit.errors import Reason
from ngjit.frontend.control.array_forms import array_form
from ngjit.frontend.control.forms import Fixed, Form, Meeting, Region
from ngjit.frontend.control.object_forms import ObjectForm
from ngjit.frontend.control.scalar_forms import scalar_form
from ngjit.frontend.control.sequences import TracedRange
from ngjit.frontend.control.state import Values, is_atom
from ngjit.frontend.control.variables import (
    IRRELEVANT,
    CellVariable,
    Conflict,
    MaybeBound,
    Unbound,
    Variable,
    read,
)
from ngjit.frontend.control.variants.forms import (
    MAX_ARMS,
    VariantForm,
    are_numbers,
    arm_forms,
    by_kind,
    joined_arms,
)
from ngjit.frontend.outside.contents import is_named_tuple
from ngjit.frontend.recording.creations import (
    creations_of,
    note_carried,
    note_creation,
    promote,
    promote_at,
)
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.results.describe import is_lasting
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container
from ngjit.frontend.values.operands import contains_traced
from ngjit.frontend.values.scalar import as_index
from ngjit.frontend.values.traced import HostObject
from ngjit.frontend.values.variant import Variant, arms_of
from ngjit.immutable import immutable
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL

Forms = Mapping[Variable, Form]
_CARRY_ITS_PARTS = "Keep its numbers and arrays in variables, a tuple or a dataclass."
_COPY_IT = "Give each variable a copy of its own."
ABSENT = Fixed(IRRELEVANT)


@immutable()
class _MaybeForm(Form):
    """A variable that is unbound on some paths, or on all if `bound` is `ABSENT`."""

    bound: Form
    otherwise: Unbound
    fixed: MaybeBound | None = None  # the mark, if it is the same on every path

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.bound == ABSENT or self.fixed:
            return []
        if isinstance(value, MaybeBound):
            return [value.is_bound.value, *self.bound.flatten(value.value)]
        is_bound = not isinstance(value, Unbound)
        flag = constant(is_bound, BOOL).value
        return [flag, *self.bound.flatten(value if is_bound else IRRELEVANT)]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.bound == ABSENT or self.fixed:
            return self.fixed or self.otherwise
        return MaybeBound(Val(next(values), BOOL), self.bound.rebuild(values), self.otherwise)


@immutable()
class TreeForm(Form):
    """A tuple, list, dict or dataclass, merged leaf by leaf."""

    type_: type
    keys: tuple[Any, ...]
    leaves: tuple[Form, ...]
    originals: tuple[Any, ...] = field(compare=False)  # the older objects that it may be
    meeting: Meeting = field(compare=False)
    is_fixed: bool  # it is one of those on every path
    creations: frozenset[Hashable] = field(default=frozenset(), compare=False)  # of all it may be

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.is_fixed:
            return []
        items = _contents(value) or dict.fromkeys(self.keys, IRRELEVANT)
        pairs = zip(self.leaves, items.values(), strict=True)
        return [each for form, item in pairs for each in form.flatten(item)]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.is_fixed:
            return self.originals[0]
        items = [form.rebuild(values) for form in self.leaves]
        if issubclass(self.type_, tuple):
            return tuple.__new__(self.type_, items)
        tree: Any = items if self.type_ is list else dict(zip(self.keys, items, strict=True))
        if self.type_ not in (list, dict):
            attributes, tree = tree, object.__new__(self.type_)
            vars(tree).update(attributes)
        if self.creations:
            note_creation(tree, self.creations)
        if self.originals:
            self.meeting.stand_for_several(tree)
            self._forbid_changes([tree, *self.originals])
        return tree

    def _forbid_changes(self, trees: list[Any]) -> None:
        """One object has become a copy of another, so a change to either would miss the other."""
        before = list(map(_contents, trees))

        def verify() -> None:
            if not all(map(_holds_same, map(_contents, trees), before)):
                promote_at(self.creations)
                problem = f"may be one of several {self.type_.__name__} objects"
                conflict = self.meeting.conflict(problem, _COPY_IT)
                conflict.site.give_up(
                    Reason(conflict.reason).within("{} One of them is changed later.")
                )

        current_graph().final_checks.append(verify)

    @property
    def kind(self) -> Any:
        return self.type_, self.keys

    def admits(self, value: Any) -> bool:
        return type(value) is self.type_ and tuple(_contents(value) or ()) == self.keys

    def join(self, other: TreeForm, meeting: Meeting) -> Form:
        if self.is_fixed and other.is_fixed and self.originals[0] is other.originals[0]:
            return self
        leaves = [join(*pair, meeting) for pair in zip(self.leaves, other.leaves, strict=True)]
        originals = self.originals + other.originals
        creations = self.creations | other.creations
        joined = TreeForm(
            self.type_, self.keys, tuple(leaves), originals, meeting, False, creations
        )
        return next(filter(is_conflict, leaves), joined)

    def wants_peeling(self, start: Form, last: Form, has_branches: bool) -> bool:
        if not (isinstance(start, TreeForm) and isinstance(last, TreeForm)):
            return False
        columns = zip(self.leaves, start.leaves, last.leaves, strict=True)
        return any(leaf.wants_peeling(a, b, has_branches) for leaf, a, b in columns)

    def __str__(self) -> str:
        return f"a {self.type_.__name__} of {len(self.keys)} items"


@immutable()
class _RangeForm(Form):
    bounds: Form  # of the tuple (start, stop, step)

    @property
    def kind(self) -> Any:
        return range

    def admits(self, value: Any) -> bool:
        return isinstance(value, range) and self.bounds.admits(_bounds(value))

    def flatten(self, value: Any) -> list[ir.Value]:
        return self.bounds.flatten(value if value is IRRELEVANT else _bounds(value))

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        bounds = self.bounds.rebuild(values)
        return TracedRange(*map(as_index, bounds)) if contains_traced(bounds) else range(*bounds)

    def join(self, other: _RangeForm, meeting: Meeting) -> Form:
        bounds = join(self.bounds, other.bounds, meeting)
        return bounds if is_conflict(bounds) else _RangeForm(bounds)

    def __str__(self) -> str:
        return "a range"


def _bounds(values: range) -> tuple[Any, ...]:
    return values.start, values.stop, values.step


def _tree_form(tree: Any, items: dict[Any, Any], region: Region, meeting: Meeting) -> Form:
    existed = region.has_older(tree)
    if existed and region.state and region.state.has_slots(tree):
        return Fixed(tree)  # its items are carried apart, so it has no copy
    if not existed and not isinstance(tree, tuple):
        if id(tree) in region.containers:
            promote(tree)
            return Fixed(
                meeting.conflict(f"shares a {type(tree).__name__} with another variable", _COPY_IT)
            )
        region.containers.add(id(tree))
    leaves = tuple(form_of(item, region, meeting) for item in items.values())
    form = TreeForm(
        type(tree), tuple(items), leaves, (tree,) * existed, meeting, existed, creations_of(tree)
    )
    return next(filter(is_conflict, leaves), form)


def _contents(value: Any) -> dict[Any, Any] | None:
    kind = type(value)
    if kind in (tuple, list) or is_named_tuple(value):
        return dict(enumerate(value))
    if kind is dict:
        return dict(value)
    return dict(vars(value)) if dataclasses.is_dataclass(kind) and kind.__dictoffset__ else None


def _holds_same(left: Any, right: Any) -> bool:
    return list(left) == list(right) and all(left[key] is right[key] for key in left)


def is_conflict(form: Form) -> bool:
    return isinstance(form, Fixed) and isinstance(form.value, Conflict)


def form_of(value: Any, region: Region, meeting: Meeting) -> Form:
    if value is IRRELEVANT or isinstance(value, Conflict):
        return Fixed(value)
    if isinstance(value, Unbound):
        return _MaybeForm(ABSENT, value)
    if isinstance(value, MaybeBound):
        fixed = value if region.outlasts(value.is_bound.value) else None
        return _MaybeForm(form_of(value.value, region, meeting), value.otherwise, fixed)
    if type(value) is Variant:
        arms = tuple(form_of(arm.value, region, meeting) for arm in arms_of(value))
        outlasts = region.has_older(value)
        return next(filter(is_conflict, arms), VariantForm(arms, value if outlasts else None))
    if isinstance(value, Container):
        return cast(Form, value.form_(region.has_older(value)))
    if isinstance(value, TracedArray):
        return array_form(value, region, meeting)
    if isinstance(value, HostObject) and value.can_merge_:
        return ObjectForm(value, region.has_older(value))
    if form := scalar_form(value, region):
        return form
    if isinstance(value, range) and all(scalar_form(each, None) for each in _bounds(value)):
        bounds = tuple(form_of(each, region, meeting) for each in _bounds(value))
        return _RangeForm(TreeForm(tuple, (0, 1, 2), bounds, (), meeting, is_fixed=False))
    if not region.has_older(value):
        note_carried(value)
    if (items := _contents(value)) is not None:
        return _tree_form(value, items, region, meeting)
    if region.has_older(value) or is_atom(value) or is_lasting(value):
        return Fixed(value)
    promote(value)
    return Fixed(meeting.conflict(f"is a new {type(value).__name__} object", _CARRY_ITS_PARTS))


def join(left: Form, right: Form, meeting: Meeting) -> Form:
    if right == ABSENT or is_conflict(left):
        return left
    if left == ABSENT or is_conflict(right):
        return right
    maybes = [form for form in (left, right) if isinstance(form, _MaybeForm)]
    if maybes and left == right:
        return left
    if maybes:
        first, second = (getattr(form, "bound", form) for form in (left, right))
        bound = join(first, second, meeting)
        return bound if is_conflict(bound) else _MaybeForm(bound, maybes[0].otherwise)
    if isinstance(left, VariantForm) and left.original is not None and left == right:
        return left
    if covering := left.with_constant(right) or right.with_constant(left):
        return covering
    groups = by_kind(arm_forms(left) + arm_forms(right))
    if (
        len(groups) == 1
        and not isinstance(left, VariantForm)
        and not isinstance(right, VariantForm)
    ):
        return left.join(right, meeting)
    _promote_unlike([form for group in groups for form in group], meeting)
    return _join_as_variant(left, right, groups, meeting)


def _promote_unlike(forms: list[Form], meeting: Meeting) -> None:
    """A container must be a run-time one if it meets one, or if a loop changes its length."""
    for form in forms:
        if isinstance(form, Fixed) and any(each.kind is type(form.value) for each in forms):
            promote(form.value, is_resized=True)
        if isinstance(form, TreeForm) and any(
            each.kind is form.type_
            or (
                meeting.is_loop
                and isinstance(each, TreeForm)
                and each.type_ is form.type_
                and each.keys != form.keys
            )
            for each in forms
        ):
            promote_at(form.creations, is_resized=True)


def _join_as_variant(left: Form, right: Form, groups: list[list[Form]], meeting: Meeting) -> Form:
    is_tagged = any(isinstance(x, VariantForm) and not are_numbers(x.arms) for x in (left, right))
    if not (are_numbers([group[0] for group in groups]) or is_tagged or meeting.may_tag()):
        conflict = meeting.conflict(f"has no single type or shape: it may be {left} or {right}")
        return Fixed(dataclasses.replace(conflict, is_of_types=True))
    if len(groups) > MAX_ARMS:
        return Fixed(
            meeting.conflict(
                f"may have more than {MAX_ARMS} different types or texts",
                "Number the cases, and keep the number.",
            )
        )
    arms = joined_arms(groups, meeting)
    return next(filter(is_conflict, arms), arms[0] if len(arms) == 1 else VariantForm(tuple(arms)))


def flatten(forms: Forms, values: Values) -> list[ir.Value]:
    return [each for variable, form in forms.items() for each in form.flatten(values[variable])]


def rebuild(forms: Forms, flat: Sequence[ir.Value]) -> None:
    """Give each variable its value, made from block arguments or results."""
    values = iter(flat)
    for variable, form in forms.items():
        value = form.rebuild(values)
        variable.value = value if isinstance(variable, CellVariable) else read(value)
