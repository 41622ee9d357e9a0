"""Values nested in tuples, lists, dicts and slices."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    """New containers of the same types, holding `change(leaf)` for everything else."""
    type_ = type(tree)
    if type_ is tuple or type_ is list:
        return type_([map_leaves(change, each) for each in tree])
    if type_ is dict:
        return {key: map_leaves(change, each) for key, each in tree.items()}
    if type_ is slice:
        return slice(*map_leaves(change, (tree.start, tree.stop, tree.step)))
    if issubclass(type_, tuple) and hasattr(type_, "_make"):
        return tree._make([map_leaves(change, each) for each in tree])
    return change(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def with_leaves(tree: Any, replacements: Iterable[Any]) -> Any:
    rest = iter(replacements)
    return map_leaves(lambda _: next(rest), tree)


def leaves_like(model: Any, tree: Any) -> list[Any] | None:
    """What the tree has where the model has its leaves, or None if their containers differ."""
    type_ = type(model)
    is_sequence = type_ in (tuple, list) or (issubclass(type_, tuple) and hasattr(type_, "_make"))
    if not (is_sequence or type_ in (dict, slice)):
        return [tree]
    if type_ is slice:
        return leaves(tree) if type(tree) is slice else None
    # A function may define its named tuple anew at each call.
    if type(tree).__qualname__ != type_.__qualname__ or len(tree) != len(model):
        return None
    if type_ is dict:
        is_same = list(model) == list(tree)
        return leaves_like(list(model.values()), list(tree.values())) if is_same else None
    found = []
    for pair in zip(model, tree, strict=True):
        if (part := leaves_like(*pair)) is None:
            return None
        found += part
    return found
