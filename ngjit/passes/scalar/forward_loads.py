"""Within an iteration, read each item once, never one that was just written, and write it once.

if d[i] + w < d[j]:                      old = d[i]
    d[j] = d[i] + w                =>    if old + w < d[j]:
                                             d[j] = old + w
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.control import CONTROL_FLOW, LOOPS
from ngjit.ir.editing import replace_value
from ngjit.ir.linear import Index
from ngjit.ir.operations import blocks, children
from ngjit.passes.analysis.accesses import (
    TOUCHING,
    Reference,
    may_meet,
    meets_any,
    own_references,
    references,
)
from ngjit.passes.analysis.bounds.prover import prover
from ngjit.passes.dead_code import erase, is_pure
from ngjit.passes.scalar.loops import outermost_loops
from ngjit.passes.settings import Settings

# Every store is compared with each remembered item. No CPU has registers for more.
MAX_REMEMBERED = 32

Contents = dict[tuple[ir.Value, "Index | None"], tuple[Reference, ir.Value]]
"""For a buffer and a position: the last access to the item, and what it holds."""


def run(module: ir.Module, settings: Settings) -> None:
    for loop in outermost_loops(module):
        forward_in(loop)


def forward_in(loop: ir.Operation) -> None:
    needless: list[ir.Operation] = []
    for block in blocks(loop):
        _forward(block, {}, needless)
    erase(needless)


def _forward(block: ir.Block, contents: Contents, needless: list[ir.Operation]) -> None:
    unread: list[Reference] = []  # stores that nothing can have seen yet
    for op in children(block):
        name = op.name
        if name == "memref.load":
            (read,) = own_references(op)
            if (read.base, read.position) in contents:
                replace_value(op.result, contents[read.base, read.position][1])
                needless.append(op)
                continue
            unread = [each for each in unread if not meets_any(each, [read])]
        elif name == "memref.store":
            (write,) = own_references(op)
            needless += [each.op for each in unread if each[1:] == write[1:]]
            unread = [each for each in unread[-MAX_REMEMBERED:] if each[1:] != write[1:]] + [write]
        elif not is_pure(op):
            unread = []
        for inner in blocks(op) if name == "scf.if" else ():
            _forward(inner, dict(contents), needless)
        note_effects(op, contents)
        for inner in blocks(op) if name in LOOPS else ():
            _forward(inner, dict(contents), needless)


def note_effects(op: ir.Operation, contents: Contents) -> None:
    """Update what is known of memory for having run the operation."""
    name = op.name
    if name not in TOUCHING and name not in CONTROL_FLOW:
        return
    for write in references(op) if contents and name != "memref.load" else ():
        if write.is_write:
            facts = prover().facts_at(write.op)
            for key in [key for key, (old, _) in contents.items() if may_meet(old, write, facts)]:
                del contents[key]
    if name in ("memref.load", "memref.store"):
        (access,) = own_references(op)
        value = op.operands[0] if access.is_write else op.result
        contents[access.base, access.position] = access, value
        if len(contents) > MAX_REMEMBERED:
            del contents[next(iter(contents))]
