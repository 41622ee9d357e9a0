"""Describing what a traced call returned, raised or changed, so that each call can rebuild it."""

from __future__ import annotations

import collections
import enum
import functools
import pickle
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from ngjit.contract.signature import Compiled, Constant, Rebuilt, Result, TupleOf
from ngjit.errors import SourceLine, UnsupportedError
from ngjit.frontend.calls import hooks, sourceless
from ngjit.frontend.outside.inputs import MAX_NESTING, Inputs
from ngjit.frontend.outside.places import Change
from ngjit.frontend.outside.provenance import package_of
from ngjit.frontend.outside.proxies import real_of
from ngjit.frontend.recording.raising import attributes_of, raised_at, recreate
from ngjit.frontend.results.arrays import ArrayResults, object_result, scalar_result
from ngjit.frontend.values.array import TracedArray
from ngjit.frontend.values.container import Container, TracedText
from ngjit.frontend.values.scalar import TracedScalar
from ngjit.frontend.values.traced import HostObject, RunTimeObject
from ngjit.frontend.values.variant import Arm, Variant, arms_of
from ngjit.immutable import immutable
from ngjit.ir.logic.flags import any_flag, negation
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL

_IMMUTABLE = (
    *(type(None), type(...), type(NotImplemented), int, float, complex, str, bytes, range, type),
    *(np.generic, np.dtype, np.ufunc, enum.Enum, types.ModuleType, Compiled, type(np.sum)),
)


@immutable()
class _Step:
    """`build(*parts)`, each part being the position of an earlier node."""

    build: Callable[..., object]
    parts: tuple[int, ...]


class Results:
    """A list of nodes, in which an object that appears twice is built once."""

    def __init__(
        self,
        inputs: Inputs,
        arrays: ArrayResults,
        scalars: dict[int, tuple[Any, Result]] | None = None,
    ) -> None:
        """`scalars` are those that the program has already stored, by identity."""
        self.inputs, self._arrays, self._scalars = (
            inputs,
            arrays,
            {} if scalars is None else scalars,
        )
        self.nodes: list[Result | TracedArray | _Step] = []
        self._described: dict[int, tuple[Any, int]] = {}
        self._depth = 0
        self._containers: list[Container] = list(inputs.array_holders)
        self._shared: list[Any] = []  # buffers of which the objects among the nodes hold copies
        self._flags: dict[int, list[Val]] = {}  # of the arms, for each node that is a variant

    def returning(self, value: Any, changes: Iterable[Change]) -> Result:
        root = self._describe(value)
        effects = self._changes(changes)
        return self._finish(self._step(_first, [root, *effects]) if effects else root)

    def raising(
        self, error: BaseException, where: SourceLine | None, changes: Iterable[Change]
    ) -> Result:
        parts = [self._describe(error), *self._changes(changes)]
        return self._finish(self._step(functools.partial(_raise, where), parts))

    def _changes(self, changes: Iterable[Change]) -> list[int]:
        return [
            self._step(apply, [self._add(object_result(source)), *map(self._describe, values)])
            for apply, source, values in changes
        ]

    def _add(self, node: Result | TracedArray | _Step) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _step(self, build: Callable[..., object], parts: Iterable[int]) -> int:
        return self._add(_Step(build, tuple(parts)))

    def _describe(self, value: Any) -> int:
        if id(value) not in self._described:
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise UnsupportedError(
                    f"The result contains itself, or is nested more than {MAX_NESTING} deep.",
                    "Return flat containers, with positions in place of links.",
                )
            self._described[id(value)] = (value, self._describe_new(value))
            self._depth -= 1
        return self._described[id(value)][1]

    def _describe_new(self, value: Any) -> int:
        if known := self.inputs.origin(value):
            return self._add(object_result(known.source))
        if isinstance(value, TracedScalar):
            if id(value) not in self._scalars:
                self._scalars[id(value)] = value, scalar_result(value)
            return self._add(self._scalars[id(value)][1])
        if isinstance(value, TracedArray):
            return self._add(value)
        if type(value) is Variant:
            return self._describe_arms(arms_of(value))
        if isinstance(value, TracedText):
            build, parts = value.recipe_()
            return self._step(build, map(self._describe, parts))
        if isinstance(value, Container):
            self._containers.append(value)
            return self._add(value.result_())
        if isinstance(value, RunTimeObject):
            self._shared += value.shared_ if isinstance(value, HostObject) else ()
            return self._add(value.result_())
        value = real_of(value)
        if isinstance(value, range) and type(value) is not range:  # its bounds are traced
            return self._step(range, map(self._describe, (value.start, value.stop, value.step)))
        if is_lasting(value):
            return self._add(Constant(value))
        if type(value) in (tuple, list):
            return self._step(_tuple if type(value) is tuple else _list, map(self._describe, value))
        if type(value) is dict:
            items = [self._describe(each) for pair in value.items() for each in pair]
            return self._step(_dict, items)
        if isinstance(value, np.ndarray):
            return self._step(functools.partial(value.copy, "K"), ())
        return self._step(_reconstruct, map(self._describe, _recipe(value)))

    def _describe_arms(self, arms: Sequence[Arm]) -> int:
        flags = [scalar_result(TracedScalar(arm.flag, is_python=True)) for arm in arms[:-1]]
        values = [self._describe(arm.value) for arm in arms]
        node = self._step(_real_arm, [*values, *map(self._add, flags)])
        self._flags[node] = [arm.flag for arm in arms]
        return node

    def _conditions(self, root: int) -> dict[int, Val]:
        """When each array in an arm is needed, by identity. At other times it is garbage."""
        needed: dict[int, list[Val]] = collections.defaultdict(list, {root: [constant(True, BOOL)]})
        conditions = {}
        for at, node in reversed(list(enumerate(self.nodes))):
            condition = any_flag(needed[at])
            if isinstance(node, TracedArray) and not condition.known:
                conditions[id(node)] = condition
            for place, part in enumerate(node.parts if isinstance(node, _Step) else ()):
                flags = self._flags.get(at, [])[place : place + 1]
                needed[part].append(negation(any_flag(map(negation, [condition, *flags]))))
        return conditions

    def _finish(self, root: int) -> Result:
        traced = [node for node in self.nodes if isinstance(node, TracedArray)]
        if any(array.buffer.may_overlap(each) for array in traced for each in self._shared):
            raise UnsupportedError(
                "An array leaves the function together with an object that shares its memory.",
                "Make the object from a copy.",
            )
        arrays = self._arrays.describe(
            traced, self._conditions(root) if self._flags and traced else {}
        )
        for array in traced if self._containers else ():
            arrays[id(array)] = self._containers[0].shared_array_(array, arrays[id(array)])
        nodes = [arrays[id(n)] if isinstance(n, TracedArray) else n for n in self.nodes]
        steps = {at: node for at, node in enumerate(nodes) if isinstance(node, _Step)}
        uses = collections.Counter(part for step in steps.values() for part in step.parts)
        if any(n > 1 and isinstance(nodes[at], _Step | Rebuilt) for at, n in uses.items()):
            leaves = tuple(Constant(None) if isinstance(n, _Step) else n for n in nodes)
            return Rebuilt(functools.partial(_run_steps, steps, root), leaves)

        def tree(position: int) -> Result:
            node = nodes[position]
            if not isinstance(node, _Step):
                return node
            parts = tuple(map(tree, node.parts))
            return TupleOf(parts) if node.build is _tuple else Rebuilt(node.build, parts)

        return tree(root)


def is_lasting(value: Any) -> bool:
    """Can every call share this object, as it can a text, an enum's member or a function?"""
    return isinstance(value, _IMMUTABLE) or _is_outside_function(value)


def _is_outside_function(value: Any) -> bool:
    if isinstance(value, types.FunctionType):
        return not hooks.is_hooked(value) and not sourceless.is_copy(value)
    return isinstance(value, types.BuiltinFunctionType) and isinstance(
        value.__self__, types.ModuleType | None
    )


def _recipe(value: Any) -> Sequence[Any]:
    """How `copy` would make the object again: a callable, arguments, state, items and pairs."""
    if isinstance(value, BaseException):
        return recreate, (type(value), value.args, attributes_of(value))
    refusal = UnsupportedError(
        f"A {value.__class__.__name__} that is made in a compiled function cannot leave it.",
        "Return arrays, numbers, and containers of them.",
    )
    if package_of(type(value)) == "ngjit":  # it stands for a range, a generator, `flat`...
        raise refusal
    try:
        recipe = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    except TypeError:
        raise refusal from None
    if isinstance(recipe, str):  # the name of a singleton
        return functools.partial(_first, value), ()
    return [*recipe[:3], *(list(each or ()) for each in recipe[3:5])]


def _reconstruct(
    make: Callable[..., Any], args: Any, state: Any = None, items: Any = (), pairs: Any = ()
) -> Any:
    made = make(*args)
    if state is not None and hasattr(made, "__setstate__"):
        made.__setstate__(state)
    elif state is not None:
        attributes, slots = state if isinstance(state, tuple) else (state, None)
        if attributes:
            vars(made).update(attributes)
        for name, value in (slots or {}).items():
            object.__setattr__(made, name, value)
    for item in items:
        made.append(item)
    for key, value in pairs:
        made[key] = value
    return made


def _run_steps(steps: dict[int, _Step], root: int, *leaves: Any) -> Any:
    values = list(leaves)
    for position, step in steps.items():
        values[position] = step.build(*[values[part] for part in step.parts])
    return values[root]


def _tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _list(*items: Any) -> list[Any]:
    return list(items)


def _dict(*items: Any) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))


def _real_arm(*parts: Any) -> Any:
    """The parts are the arms, and then the flags of all but the last."""
    flags = parts[len(parts) // 2 + 1 :]
    return parts[flags.index(True) if True in flags else len(flags)]


def _first(value: Any, *effects: None) -> Any:
    return value


def _raise(where: SourceLine | None, error: BaseException, *effects: None) -> NoReturn:
    raise raised_at(where, error)
