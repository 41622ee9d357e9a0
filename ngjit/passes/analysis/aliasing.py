"""Which buffers may be the same memory.

Parameters and allocations are all distinct. A buffer that control flow yields may be any of
several, and two such buffers are compared pair by pair, so that `old` and `new` are known to
differ in a loop that swaps them. A block of the heap may be any other of its pool, if it is old.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.attributes import RESULTS
from ngjit.ir.control import choices
from ngjit.ir.heap.blocks import makes_block, pool_of
from ngjit.ir.operations import ancestors, definer, is_inside, producer, users

SAME_MEMORY = ("memref.cast", "memref.reinterpret_cast", "ng.retype", "ng.operand", "ng.fill")


@analysis
def root(buffer: ir.Value) -> ir.Value:
    """The buffer beneath views and changes of type."""
    op = producer(buffer)
    return root(op.operands[0]) if op is not None and op.name in SAME_MEMORY else buffer


@analysis
def origins(buffer: ir.Value) -> frozenset[ir.Value]:
    """The parameters and allocations that the buffer may be."""
    seen, pending = set(), [root(buffer)]
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            pending += map(root, choices(value))
    return frozenset(pool_of(value) or value for value in seen if not choices(value))


def may_alias(left: ir.Value, right: ir.Value) -> bool:
    return not origins(left).isdisjoint(origins(right)) and _may_be_one((root(left), root(right)))


@analysis
def _may_be_one(pair: tuple[ir.Value, ir.Value]) -> bool:
    """Trace the pair back in time. Each step undoes the choice that was made last."""
    seen, pending = {pair}, [pair]
    while pending:
        left, right = pending.pop()
        if left == right:
            return True
        if _is_in_pool(left, right) or _is_in_pool(right, left):
            return True
        if _is_defined_together(left, right):
            earlier = list(zip(choices(left), choices(right), strict=True))
        else:
            first, last = (left, right) if _is_defined_first(left, right) else (right, left)
            if _is_old_block(last) and pool_of(last) in origins(first):
                return True
            earlier = [(first, choice) for choice in choices(last)]  # none, if `last` is fresh
        for each in earlier:
            step = (root(each[0]), root(each[1]))
            if step not in seen:
                seen.add(step)
                pending.append(step)
    return False


def _is_in_pool(buffer: ir.Value, pool: ir.Value) -> bool:
    own = pool_of(buffer)
    return own is not None and bool(own == pool)


def _is_old_block(buffer: ir.Value) -> bool:
    """Is it a block that may have had another name before?"""
    if pool_of(buffer) is None:
        return False
    address = definer(buffer).operands[1]
    return not makes_block(producer(address)) or len(users(address)) > 1


def _is_defined_together(left: ir.Value, right: ir.Value) -> bool:
    if (producer(left) is None) != (producer(right) is None):
        return False
    return bool(left.owner == right.owner)


def _is_defined_first(left: ir.Value, right: ir.Value) -> bool:
    """Of two values that are both in scope somewhere, does `left` dominate `right`?"""
    op = producer(left)
    if op is None:
        here = [right.owner] if producer(right) is None else []
        around = [each.block for each in list(ancestors(definer(right)))[:-1]]
        return left.owner in here + around
    return any(
        each.block == op.block and op.is_before_in_block(each)
        for each in list(ancestors(definer(right)))[:-1]
    )


def is_allocation(buffer: ir.Value) -> bool:
    op = producer(buffer)
    return op is not None and op.name == "memref.alloc"


def is_result(buffer: ir.Value) -> bool:
    """Is it a parameter that the entry allocated, which nobody sees unless the call succeeds?"""
    owner = definer(buffer)
    return owner.name == "func.func" and buffer.arg_number in RESULTS.get(owner, ())


@analysis
def is_visible(buffer: ir.Value) -> bool:
    """May the caller see a write to it, even if the call then fails?"""
    return any(not is_allocation(each) and not is_result(each) for each in origins(buffer))


@analysis
def escapes(buffer: ir.Value) -> bool:
    """Is it reached in any way other than by its own name?"""
    return any(
        escapes(user.result)
        if user.name in ("memref.reinterpret_cast", "ng.fill")
        else not user.name.startswith(("linalg.", "memref.load", "memref.store"))
        for user in users(buffer)
    )


def is_private(buffer: ir.Value, loop: ir.Operation) -> bool:
    """Does each iteration of the loop have its own?"""
    return all(is_inside(each, loop) for each in origins(buffer))
