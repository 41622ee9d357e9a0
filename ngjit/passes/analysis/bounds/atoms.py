"""The unknowns of a proof, and the order in which it eliminates them: the latest defined first."""

from __future__ import annotations

from typing import Any

from mlir import ir

from ngjit.immutable import immutable
from ngjit.ir.analyses import analysis, current_analyses
from ngjit.ir.linear import (
    Apply,
    Index,
    Linear,
    atom,
    factors_of,
    monomial,
    substituted,
    terms_of,
    values_in,
)
from ngjit.ir.operations import blocks, children, definer, producer

Rank = tuple[int, ...]
_LAST = 1 << 30


@immutable()
class Later:
    """What an atom is in a later iteration of `loop`."""

    key: Any
    loop: ir.Operation


def _path(op: ir.Operation) -> Rank:
    """(block, place in it) for each operation around `op`, from the function inward."""
    if op.name == "func.func":
        return ()
    paths: dict[ir.Operation, Rank] = current_analyses().results[_path]
    if op not in paths:
        prefix = (*_path(op.parent), blocks(op.parent).index(op.block))
        paths.update((each, (*prefix, at)) for at, each in enumerate(children(op.block)))
    return paths[op]


@analysis
def rank(key: Any) -> Rank:
    """Greater than the rank of every atom that this one is computed from."""
    if isinstance(key, Later):
        return (_LAST + 1, *rank(key.key))
    if isinstance(key, Apply):
        sides = (key.left, key.right)
        latest = max((rank(each) for side in sides for each in terms_of(side)), default=())
        return (*latest, _LAST, len(factors_of(key)))
    owner = definer(key)
    if producer(key) is None:
        return (*_path(owner), blocks(owner).index(key.owner), -1, key.arg_number)
    return (*_path(owner), _LAST, key.result_number)


def leading(index: Linear) -> Any:
    return max(index.terms, key=rank)


@analysis
def _enclosing(op: ir.Operation) -> dict[ir.Block, ir.Operation]:
    """Each block around `op`, with the operation in it that holds `op`."""
    return {} if op.name == "func.func" else {**_enclosing(op.parent), op.block: op}


def is_available(value: ir.Value, op: ir.Operation) -> bool:
    """May the value be used just before `op`?"""
    source = producer(value)
    holder = _enclosing(op).get(value.owner if source is None else source.block)
    return holder is not None and (source is None or source.is_before_in_block(holder))


def is_known_at(index: Index, op: ir.Operation) -> bool:
    """Can the index be computed just before `op`?"""
    return all(isinstance(each, ir.Value) and is_available(each, op) for each in values_in(index))


def later(index: Index, loop: ir.Operation) -> Index:
    """The same index in a later iteration of the loop."""

    def then(key: Any) -> Index:
        first, *sizes = factors_of(key)
        return monomial([first if is_known_at(atom(first), loop) else Later(first, loop), *sizes])

    return substituted(index, then)
