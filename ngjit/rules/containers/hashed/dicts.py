"""`TracedDict`, its views, and the dicts of `collections`."""

from __future__ import annotations

import collections
import functools
import operator
import types
from collections.abc import Callable, Hashable, Mapping, MutableMapping
from typing import Any, NoReturn, Self

from ngjit.errors import UnsupportedError
from ngjit.frontend.calls.containers import made
from ngjit.frontend.control.forms import Fixed, Form
from ngjit.frontend.control.sequences import Counted
from ngjit.frontend.control.variables import variables_of
from ngjit.frontend.outside.proxies import unexposed
from ngjit.frontend.recording.creations import Creation, promote
from ngjit.frontend.recording.graph import current_graph
from ngjit.frontend.values.container import Container
from ngjit.library import dicts
from ngjit.rules.common.algorithms import call_algorithm
from ngjit.rules.containers import comparing, results
from ngjit.rules.containers.hashed.keys import Key
from ngjit.rules.containers.hashed.storage import ROWS, USED
from ngjit.rules.containers.hashed.tables import Collection, TracedTable
from ngjit.rules.containers.lists import TracedList
from ngjit.rules.containers.types import ContainerType

_NO_DEFAULT: Any = object()


def as_loop(items: Any) -> Any:
    """`items`, or a run-time list of them if Python would go through many one by one."""
    is_many = type(items) in (list, tuple) and len(items) > 1
    return TracedList.of_(Creation.here("items"), items) if is_many else items


def pairs_of(source: Any) -> Any:
    if isinstance(source, TracedDict):
        return source.items()
    return as_loop(list(source.items()) if isinstance(source, Mapping) else source)


@MutableMapping.register
class TracedDict(TracedTable):
    real_type: type = dict
    changed_size_ = "dictionary changed size during iteration"

    @classmethod
    def of_(cls, creation: Hashable, real: Any) -> Self:
        promote(*real.values())
        new = cls.empty_(creation)
        call_algorithm(dicts.for_each_pair, pairs_of(real), new.push_)
        return new

    @property
    def has_gaps_(self) -> bool:
        return bool(self.type_.fact("may_be_empty"))

    def holds_(self, item: Any) -> Any:
        return call_algorithm(dicts.find, self.table_, self.key_(item)) >= 0

    def missing_(self, key: Key) -> Any:
        return call_algorithm(dicts.absent, key)

    def push_(self, key: Any, value: Any) -> None:
        """Add a key that is not there, to a dict that is still being made."""
        hash_ = self.key_(key, is_stored=True).hash
        row = self.row_(hash_, key, value)
        call_algorithm(dicts.append, self.table_, hash_, row)

    def _append(self, key: Key, value: Any) -> Any:
        self.type_.note_resize(may_shrink=False)
        self.push_(key.value, value)
        return value

    @classmethod
    def rebuilt_(cls, type_: ContainerType, address: int, estate: results.Estate) -> None:
        header = results.words_at(address, cls.header_words).tolist()
        real = estate.built.setdefault(address, cls.real_empty_(type_))  # it may hold itself
        _, entries = cls.live_entries_(type_, header[ROWS], header[USED], estate)
        real.clear()
        for _, key, value in entries:
            real[key] = value

    @classmethod
    def real_empty_(cls, type_: ContainerType) -> Any:
        return cls.real_type()

    def __getitem__(self, key: Any) -> Any:
        wanted = self.key_(key)
        return call_algorithm(dicts.get, self.table_, wanted, lambda: self.missing_(wanted))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.type_.note_resize(may_shrink=False)
        wanted = self.key_(key, is_stored=True)
        row, table = self.row_(wanted.hash, key, value), self.table_

        def replace_value(position: Any) -> None:
            table.rows[position] = self.row_(wanted.hash, table.entry(position)[0], value)

        call_algorithm(dicts.store, table, wanted, row, replace_value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def get(self, key: Any, default: Any = None, /) -> Any:
        return call_algorithm(dicts.get, self.table_, self.key_(key), lambda: default)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        wanted = self.key_(key)
        return call_algorithm(dicts.get, self.table_, wanted, lambda: self._append(wanted, default))

    def pop(self, key: Any, default: Any = _NO_DEFAULT, /) -> Any:
        wanted = self.key_(key)

        def missing() -> Any:
            return call_algorithm(dicts.absent, wanted) if default is _NO_DEFAULT else default

        self.type_.note_resize(may_shrink=True)
        return call_algorithm(dicts.pop, self.table_, wanted, missing)

    def popitem(self) -> Any:
        self.type_.note_resize(may_shrink=True)
        return call_algorithm(dicts.pop_item, self.table_, True, "popitem(): dictionary is empty")

    def clear(self) -> None:
        self.type_.note_resize(may_shrink=False)
        table = self.table_
        table.removals, table.length, table.used, table.room = table.removals + 1, 0, 0, 0

    def update(self, source: Any = (), /, **named: Any) -> None:
        for each in (source, named):
            call_algorithm(dicts.for_each_pair, pairs_of(each), self.__setitem__)

    def copy(self) -> Self:
        new = self.derived_("copy")
        call_algorithm(dicts.for_each_pair, self.items(), new.push_)
        return new

    def keys(self) -> View:
        return View(self, "keys", operator.itemgetter(0))

    def values(self) -> View:
        return View(self, "values", operator.itemgetter(1))

    def items(self) -> View:
        return View(self, "items", tuple)

    def __or__(self, other: Any) -> Any:
        return self.copy().__ior__(other) if isinstance(other, dict) else NotImplemented

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def __ror__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        promote(other)
        return self.of_(Creation.here("|"), other).__ior__(self)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        if self.real_type not in (dict, collections.defaultdict) and isinstance(
            other, self.real_type
        ):
            raise UnsupportedError(
                f"Two {self.real_type.__name__} objects cannot be compared at run time.",
                "Compare dict(a) with dict(b).",
            )
        equal = functools.partial(comparing.compare, operator.eq)
        return call_algorithm(dicts.are_equal, self, other, equal)

    def __ne__(self, other: object) -> Any:
        return self.__eq__(other) ^ True if isinstance(other, dict) else NotImplemented


class View(Collection):
    def __init__(self, owner: TracedDict, name: str, pick: Callable[[Any], Any]) -> None:
        self.owner_, self._name, self._pick = owner, name, pick
        self.real_type = type(getattr({}, name)())

    def size_(self) -> Any:
        return self.owner_.size_()

    def counted_(self) -> Counted:
        return self.owner_.counted_(self._pick)

    def holds_(self, item: Any) -> Any:
        if self._name == "keys":
            return self.owner_.holds_(item)
        return call_algorithm(list, self).holds_(item)

    def is_(self, other: Container) -> Any:
        return self is other

    def form_(self, is_fixed: bool) -> Form:
        return Fixed(self) if is_fixed else self.result_()

    def result_(self) -> NoReturn:
        raise UnsupportedError(
            f"The {self._name}() of a dict whose keys depend on the data cannot be kept.",
            "Make a list of them.",
        )

    def _refuse(self, other: Any) -> NoReturn:
        raise UnsupportedError(
            f"The {self._name}() of a dict whose keys depend on the data do not act as a set.",
            "Make a set of them first.",
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __and__ = __rand__ = __or__ = __ror__ = __sub__ = __rsub__ = __xor__ = __rxor__ = _refuse


class TracedOrderedDict(TracedDict):
    real_type = collections.OrderedDict
    changed_size_ = "OrderedDict mutated during iteration"

    def popitem(self, last: Any = True) -> Any:
        self.type_.note_resize(may_shrink=True)
        return call_algorithm(dicts.pop_item, self.table_, last, "dictionary is empty")

    def move_to_end(self, key: Any, last: Any = True) -> None:
        if last is not True:
            self.__getattr__("move_to_end(last=False)")
        self.type_.note_resize(may_shrink=True)
        call_algorithm(dicts.move_to_end, self.table_, self.key_(key))


class _Factory:
    """A default factory that is the same in every attempt at a trace, and in every call."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.identity = getattr(function, "__code__", function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Factory) and self.identity == other.identity


class _Factories(dict[Any, Any]):
    """This attempt's function for each identity."""


class TracedDefaultDict(TracedDict):
    real_type = collections.defaultdict
    _own_factory: Any = _NO_DEFAULT  # for as long as the dict is known by its first name

    @classmethod
    def of_(cls, creation: Hashable, real: Any) -> Self:
        return super().of_(creation, real).with_factory_(unexposed(real.default_factory))

    def with_factory_(self, function: Any) -> Self:
        self._own_factory, factory = function, _Factory(function)
        self.type_.note(factory=factory, has_closure=_captures(function))
        current_graph().own(_Factories)[factory.identity] = function
        return self

    @property
    def default_factory(self) -> Any:
        if self._own_factory is not _NO_DEFAULT:
            return self._own_factory
        self._require_no_closure()
        factory = self.type_.fact("factory")
        return current_graph().own(_Factories).get(factory.identity, factory.function)

    def _require_no_closure(self) -> None:
        if self.type_.fact("has_closure"):
            raise UnsupportedError(
                "The factory of this defaultdict reads a variable of the compiled function, and "
                "the dict is returned, stored in a container or chosen by data.",
                "Use a plain dict with get or setdefault, or return dict(d).",
            )

    def missing_(self, key: Key) -> Any:
        if (factory := self.default_factory) is None:
            return super().missing_(key)
        return self._append(key, made("default", call_algorithm(factory)))

    def derived_(self, name: str) -> Self:
        return super().derived_(name).with_factory_(self.default_factory)

    def result_(self) -> Any:
        self._require_no_closure()
        return super().result_()

    @classmethod
    def real_empty_(cls, type_: ContainerType) -> Any:
        return collections.defaultdict(type_.settled("factory").function)


def _captures(function: Any) -> bool:
    if type(function) is functools.partial or isinstance(function, types.MethodType):
        return True
    is_python = type(function) is types.FunctionType
    return is_python and any(not each.is_hook for each in variables_of(function))


class TracedCounter(TracedDict):
    real_type = collections.Counter

    def missing_(self, key: Key) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def _count(self, combine: Any, source: Any = None, /, **named: Any) -> None:
        for each in (source, named):
            if isinstance(each, Mapping):
                call_algorithm(dicts.add_counts, self, each, combine)
            elif each is not None:
                call_algorithm(dicts.count_items, self, as_loop(each), combine(0, 1))

    update = functools.partialmethod(_count, operator.add)
    subtract = functools.partialmethod(_count, operator.sub)

    def total(self) -> Any:
        return call_algorithm(sum, self.values())

    def most_common(self, n: Any = None) -> Any:
        return call_algorithm(dicts.most_common, self, n)

    def elements(self) -> Any:
        return call_algorithm(dicts.elements, self)

    def _combined(self, combine: Any, other: Any) -> Any:
        if not isinstance(other, collections.Counter):
            return NotImplemented
        promote(other)
        new = self.derived_("combined")
        call_algorithm(dicts.combine_counts, new, self, other, combine)
        return new

    def _combine_in_place(self, combine: Any, other: Any) -> Any:
        new = self._combined(combine, other)
        if new is not NotImplemented:
            self.clear()
            TracedDict.update(self, new)
        return new if new is NotImplemented else self

    def _reflected(self, other: Any) -> Any:
        if isinstance(other, collections.Counter):
            promote(other)
            self.__getattr__("arithmetic with a Counter from outside the function")
        return NotImplemented

    __add__ = functools.partialmethod(_combined, operator.add)
    __sub__ = functools.partialmethod(_combined, operator.sub)
    __or__ = functools.partialmethod(_combined, max)
    __and__ = functools.partialmethod(_combined, min)
    __iadd__ = functools.partialmethod(_combine_in_place, operator.add)
    __isub__ = functools.partialmethod(_combine_in_place, operator.sub)
    __ior__ = functools.partialmethod(_combine_in_place, max)
    __iand__ = functools.partialmethod(_combine_in_place, min)
    __radd__ = __rsub__ = __ror__ = __rand__ = _reflected
