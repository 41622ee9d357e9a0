"""What is known of all the containers that one place makes, and of any that they may be.

Each fact starts as the best that it could be, and only gets worse. If the attempt has already
relied on it when it does, tracing starts again.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NoReturn

from mlir import ir

from ngjit.errors import UnsupportedError
from ngjit.frontend.control.branches import python_bool
from ngjit.frontend.control.forms import Form, Meeting
from ngjit.frontend.control.merging import ABSENT
from ngjit.frontend.control.variables import IRRELEVANT
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.recording.history import Retrace
from ngjit.frontend.values.container import Container
from ngjit.immutable import immutable
from ngjit.ir.index import index_val
from ngjit.ir.scalar import Val
from ngjit.ir.types import INT64
from ngjit.rules.containers.items import Layout, item_form, joined
from ngjit.rules.containers.memory import Header, is_in_main


class _Attempt:
    def __init__(self) -> None:
        self.relied: set[tuple[ContainerType, str]] = set()
        self.layouts: dict[ContainerType, Layout] = {}


def _attempt() -> _Attempt:
    return current_graph().own(_Attempt)


class ContainerType:
    """Its facts are `item`, a form; `lengths`, the set of them, which has None once there are
    several; and any other name, which is False until it is noted. Types that meet become one.
    """

    def __init__(self, class_: type[TracedContainer]) -> None:
        self.class_, self._parent = class_, self
        self._facts: dict[str, Any] = {"item": ABSENT, "lengths": frozenset()}

    @property
    def root(self) -> ContainerType:
        return self if self._parent is self else self._parent.root

    def settled(self, name: str) -> Any:
        """A fact, without relying on it: for when the trace has ended."""
        return self.root._facts.get(name, False)

    def fact(self, name: str) -> Any:
        _attempt().relied.add((self.root, name))
        return self.settled(name)

    def note(self, **facts: Any) -> None:
        is_outdated = False
        for name, new in facts.items():
            wider = _widened(name, self.settled(name), new)
            if wider != self.settled(name):
                self.root._facts[name] = wider
                is_outdated |= (self.root, name) in _attempt().relied
        if is_outdated:
            _start_again()

    def unify(self, other: ContainerType) -> None:
        ours, theirs, relied = self.root, other.root, _attempt().relied
        if ours is theirs:
            return
        theirs._parent, before = ours, {each: dict(each._facts) for each in (ours, theirs)}
        for name, value in before[theirs].items():
            ours._facts[name] = _widened(name, ours.settled(name), value)
        for each, name in [pair for pair in relied if pair[0] in before]:
            relied.add((ours, name))
            if before[each].get(name, False) != ours.settled(name):
                _start_again()

    @property
    def length(self) -> int | None:
        """The one length that they all have, if there is one."""
        length: int | None = next(iter(self.fact("lengths")), None)
        return length

    @property
    def layout(self) -> Layout:
        layouts = _attempt().layouts
        if self.root not in layouts:
            layouts[self.root] = Layout(self.fact("item"))
        return layouts[self.root]

    def admit(self, *items: Any) -> None:
        forms = list(map(item_form, items))
        for at, form in enumerate(forms):
            if not at or form != forms[at - 1]:
                self.note(item=form)

    def note_resize(self, may_shrink: bool) -> None:
        current_graph().resized.append(self)
        self.note(lengths=frozenset([None]), may_be_empty=may_shrink, is_changed=True)

    def count_resizes(self) -> int:
        """How many operations have been traced that change the length of such a container."""
        return sum(each.root is self.root for each in current_graph().resized)


def _start_again() -> NoReturn:
    current_graph().lessons.unrolled.clear()  # a condition that was a constant may now be data
    raise Retrace


def _widened(name: str, old: Any, new: Any) -> Any:
    if name == "item":
        return joined(old, new)
    if name == "lengths":
        return old | new if len(old | new) < 2 else frozenset([None])
    if name == "factory" and old and new and old != new:
        raise UnsupportedError(
            "Two defaultdicts with different factories meet in one variable or container.",
            "Give them the same factory, or use plain dicts with setdefault.",
        )
    if name == "fields" and old and new and old != new:
        raise UnsupportedError(
            "Objects of one class that are made at run time differ in their attributes.",
            "Set every attribute in __init__, in the same order.",
        )
    return old or new


def type_at(creation: Hashable, class_: type[TracedContainer]) -> ContainerType:
    lessons = current_graph().lessons
    if (creation, class_) not in lessons.containers:
        type_ = lessons.containers[creation, class_] = ContainerType(class_)
        if lessons.promoted.get(creation):
            type_.note(lengths=frozenset([None]))
    found: ContainerType = lessons.containers[creation, class_]
    return found


class TracedContainer(Container):
    """A header and a type. Each kind of container says what the header's words are."""

    header_words: int

    def __init__(self, type_: ContainerType, header: Header | None = None) -> None:
        if header is None:
            type_.note(is_shared=not is_in_main())  # recursion would make several at once
            header = Header.new(self.header_words, type_.fact("is_shared"))
        self.type_, self.header_ = type_, header

    def address_(self) -> Val:
        self.type_.note(is_shared=True)  # which starts the trace again if it was not
        assert self.header_.address is not None
        return self.header_.address

    def form_(self, is_fixed: bool) -> Form:
        return ContainerForm(self.type_, self if is_fixed else None)

    def is_(self, other: Any) -> Any:
        ours, theirs = self.header_.address, other.header_.address
        if self is other or ours is None or theirs is None:
            return self is other
        return python_bool(ours.equals(theirs))

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: Any) -> Any:
        """The real container, once the program has ended: see `results.Estate`."""
        raise NotImplementedError


@immutable(eq=False)
class ContainerForm(Form):
    """A container passes through control flow, or lies in another, as its header's address."""

    type_: ContainerType
    fixed: TracedContainer | None = None  # if it is the same on every path

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ContainerForm):
            return False
        return self.type_.root is other.type_.root and self.fixed is other.fixed

    @property
    def kind(self) -> Any:
        return self.type_.class_.real_type

    def admits(self, value: Any) -> bool:
        return isinstance(value, TracedContainer) and value.real_type is self.kind

    def join(self, other: ContainerForm, meeting: Meeting) -> Form:
        if self == other:
            return self
        try:
            self.type_.unify(other.type_)
        finally:  # so that one new attempt serves for both
            self.type_.note(is_shared=True)
        return ContainerForm(self.type_)

    def flatten(self, value: Any) -> list[ir.Value]:
        if self.fixed is not None:
            return []
        if value is IRRELEVANT:
            return [index_val(0).value]
        self.type_.unify(value.type_)
        return [value.address_().value]

    def rebuild(self, values: Iterator[ir.Value]) -> Any:
        if self.fixed is not None:
            return self.fixed
        return self.type_.class_(self.type_, Header(Val(next(values), INT64)))

    def __str__(self) -> str:
        return f"a {self.kind.__name__}"
