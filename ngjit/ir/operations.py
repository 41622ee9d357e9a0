"""Making and reading operations, in fewer words than the bindings take.

An operation hashes by its contents, so a set of them is only good until one of them is changed.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mlir import ir, rewrite

from ngjit.errors import SourceLine
from ngjit.ir.context import per_context
from ngjit.ir.types import integer_type

_ADVANCE = ir.WalkResult.ADVANCE


def attribute(value: Any) -> ir.Attribute:
    """A Python bool, int, string, or sequence of ints as an attribute."""
    if isinstance(value, ir.Attribute):
        return value
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, int):
        return ir.IntegerAttr.get(integer_type(64), value)
    if isinstance(value, str):
        return ir.StringAttr.get(value)
    return ir.DenseI64ArrayAttr.get(list(value))


def _items(sequence: Any) -> Iterator[Any]:
    """The bindings end an iteration with a C++ exception, which costs more than all the items."""
    return itertools.islice(sequence, len(sequence))


def emit(
    name: str,
    operands: Sequence[ir.Value] = (),
    types: Sequence[ir.Type] = (),
    /,
    regions: int = 0,
    **attributes: Any,
) -> ir.Operation:
    """Create an operation at the current insertion point."""
    for key, value in attributes.items():
        attributes[key] = attribute(value)
    # The bindings borrow each operand, so a lazy sequence such as `op.results` must be held here.
    return ir.Operation.create(name, types, list(operands), attributes, None, regions).operation


def unit() -> ir.Attribute:
    """The value of an attribute that is only a mark."""
    return ir.UnitAttr.get()


def segments(*groups: Sequence[ir.Value]) -> ir.Attribute:
    """The `operandSegmentSizes` of an operation with several lists of operands."""
    return ir.DenseI32ArrayAttr.get([len(group) for group in groups])


def symbol(name: str) -> ir.Attribute:
    return ir.FlatSymbolRefAttr.get(name)


def new_block(op: ir.Operation, types: Sequence[ir.Type] = (), region: int = 0) -> ir.Block:
    return op.regions[region].blocks.append(*types)


def body(op: ir.Operation, region: int = 0) -> ir.Block:
    return op.regions[region].blocks[0]


def blocks(op: ir.Operation) -> list[ir.Block]:
    regions = op.regions
    return [b for region in _items(regions) for b in _items(region.blocks)] if regions else []


def children(block: ir.Block) -> list[ir.Operation]:
    return [op.operation for op in _items(block.operations)]


def following(op: ir.Operation) -> ir.Operation:
    ops = children(op.block)
    return ops[ops.index(op) + 1]


def terminator(block: ir.Block) -> ir.Operation:
    return block.operations[-1].operation


def walk(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """`root` and the operations inside it, innermost first; with `names`, only those."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return _ADVANCE

    if not names:
        root.walk(visit)
        return found
    patterns, matches = _matcher(names)
    try:
        rewrite.walk_and_apply_patterns(root, patterns)
        return [*matches, root.operation] if root.operation.name in names else matches[:]
    finally:
        matches.clear()


@per_context
def _matcher(names: tuple[str, ...]) -> tuple[Any, list[ir.Operation]]:
    """Patterns that fill a list. The rewrite driver tests names in C++, several times faster."""
    matches = []

    def note(view: ir.OpView, rewriter: Any) -> bool:
        matches.append(view.operation)
        return True  # the bindings' word for a pattern that changed nothing

    patterns = rewrite.RewritePatternSet()
    for name in set(names):
        patterns.add(name, note)
    return patterns.freeze(), matches


def all_blocks(root: ir.Operation) -> list[ir.Block]:
    """Every block of control flow in `root`, innermost first."""
    owners = walk(root, "func.func", "scf.for", "scf.while", "scf.if")
    return [block for op in owners for block in blocks(op)]


def producer(value: ir.Value) -> ir.Operation | None:
    """The operation that computes `value`, or None for a block argument."""
    owner = value.owner
    return None if isinstance(owner, ir.Block) else owner.operation


def definer(value: ir.Value) -> ir.Operation:
    """The operation that computes `value`, or whose region takes it as an argument."""
    return producer(value) or value.owner.owner.operation


def users(value: ir.Value) -> list[ir.Operation]:
    return [use.owner.operation for use in value.uses]


def ancestors(op: ir.Operation) -> Iterator[ir.Operation]:
    """`op`, then each operation around it."""
    while op is not None:
        yield op
        op = op.parent


def is_inside(value: ir.Value, op: ir.Operation) -> bool:
    """Is `value` defined in one of the regions of `op`?"""
    return op in ancestors(definer(value)) and value not in list(op.results)


def captured_values(op: ir.Operation) -> list[ir.Value]:
    """What `op` and its regions use from outside, in order of use."""
    used: dict[ir.Value, None] = {}
    defined: set[ir.Value] = set()
    for inner in walk(op):
        used.update(dict.fromkeys(inner.operands))
        defined.update(inner.results)
        for block in blocks(inner):
            defined.update(block.arguments)
    return [value for value in used if value not in defined]


def integer_attribute(op: ir.Operation, name: str) -> int:
    return int(op.attributes[name].value)


def integers_attribute(op: ir.Operation, name: str) -> tuple[int, ...]:
    return tuple(_items(op.attributes[name]))


def declare(
    module: ir.Module, name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type] = ()
) -> ir.Operation:
    """Add a private function with no body to `module`."""
    with ir.InsertionPoint(module.body):
        signature = ir.TypeAttr.get(ir.FunctionType.get(list(inputs), list(results)))
        return emit(
            "func.func", regions=1, sym_name=name, function_type=signature, sym_visibility="private"
        )


def function(
    module: ir.Module, name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type] = ()
) -> ir.Operation:
    """Add a private function with an empty entry block to `module`."""
    op = declare(module, name, inputs, results)
    new_block(op, inputs)
    return op


def update_signature(op: ir.Operation) -> None:
    """Make a function's type agree with its entry block and its `func.return`."""
    inputs = [argument.type for argument in body(op).arguments]
    results = [value.type for value in terminator(body(op)).operands]
    op.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, results))


def mark_unaliased(function: ir.Operation, flags: Sequence[bool]) -> None:
    """Tell LLVM which parameters point to memory that is written through no other."""
    marks = [ir.DictAttr.get({"llvm.noalias": unit()} if flag else {}) for flag in flags]
    function.attributes["arg_attrs"] = ir.ArrayAttr.get(marks)


def mark_for_llvm(function: ir.Operation, *names: str) -> None:
    """Give a function these of LLVM's attributes."""
    function.attributes["passthrough"] = ir.ArrayAttr.get(list(map(attribute, names)))


def functions(module: ir.Module) -> list[ir.Operation]:
    return [op for op in children(module.body) if op.name == "func.func"]


def function_name(op: ir.Operation) -> str:
    return str(op.attributes["sym_name"].value)


def find_symbol(near: ir.Operation, name: str) -> ir.Operation:
    """The function of this name in the module that holds `near`."""
    *_, module = ancestors(near)
    return ir.SymbolTable(module)[name].operation


def find_function(module: ir.Module, name: str) -> ir.Operation:
    return find_symbol(module.operation, name)


def call(callee: ir.Operation, arguments: Sequence[ir.Value]) -> ir.Operation:
    results = callee.attributes["function_type"].value.results
    return emit("func.call", arguments, results, callee=symbol(function_name(callee)))


def location(lines: Iterable[SourceLine]) -> ir.Location:
    places = [ir.Location.file(file, line or 0, 0) for file, line in lines]
    return ir.Location.fused(places) if places else ir.Location.unknown()


def source_lines(place: ir.Location) -> list[SourceLine]:
    """The user's lines behind an operation's location."""
    if place.is_a_fused():
        return [line for part in place.locations for line in source_lines(part)]
    return [SourceLine(place.filename, place.start_line)] if place.is_a_file() else []
