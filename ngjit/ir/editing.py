"""Every change to IR that already exists. Each invalidates the current `Analyses`.

Adding an operation makes no known fact false, so building and cloning invalidate nothing. Nor
does setting one of `ngjit.ir.attributes`: each records a fact or a plan, and changes no meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from mlir import ir, rewrite
from mlir.passmanager import PassManager

from ngjit.ir.analyses import current_analyses
from ngjit.ir.context import per_context
from ngjit.ir.operations import children, walk

Uses = list[list[tuple[ir.Operation, int]]]


def erase_op(op: ir.Operation) -> None:
    op.erase()
    current_analyses().invalidate(frees_addresses=True)


def replace_value(old: ir.Value, new: ir.Value) -> None:
    old.replace_all_uses_with(new)
    current_analyses().invalidate()


def replace_results(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    for old, new in zip(op.results, values, strict=True):
        replace_value(old, new)


def replace_op(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    replace_results(op, values)
    erase_op(op)


def set_operands(op: ir.Operation, values: Iterable[ir.Value], first: int = 0) -> None:
    """Replace as many operands as there are values, from position `first` on."""
    for position, value in enumerate(values, first):
        op.operands[position] = value
    current_analyses().invalidate()


def uses_of_results(op: ir.Operation) -> Uses:
    """Take these before wrapping an operation in another, and `redirect` them afterwards."""
    return [[(use.owner, use.operand_number) for use in each.uses] for each in op.results]


def redirect(uses: Uses, values: Sequence[ir.Value]) -> None:
    for value, its_uses in zip(values, uses, strict=True):
        for user, position in its_uses:
            set_operands(user, [value], position)


def _substitute(root: ir.Operation, replacements: Mapping[ir.Value, ir.Value]) -> None:
    for op in walk(root):
        for position, operand in enumerate(op.operands):
            if operand in replacements:
                op.operands[position] = replacements[operand]


def replace_uses(root: ir.Operation, replacements: Mapping[ir.Value, ir.Value]) -> None:
    """Replace operands within `root` only."""
    _substitute(root, replacements)
    current_analyses().invalidate()


def set_attribute(op: ir.Operation, name: str, value: ir.Attribute) -> None:
    op.attributes[name] = value
    current_analyses().invalidate()


def set_type(value: ir.Value, type_: ir.Type) -> None:
    value.set_type(type_)
    current_analyses().invalidate()


def remove_argument(argument: ir.BlockArgument) -> None:
    argument.owner.erase_argument(argument.arg_number)
    current_analyses().invalidate(frees_addresses=True)


def move_before(op: ir.Operation, place: ir.Operation) -> None:
    if op != place:
        op.move_before(place)
        current_analyses().invalidate()


def move_into_place(ops: Iterable[ir.Operation]) -> None:
    """Move operations to the insertion point."""
    for op in ops:
        ir.InsertionPoint.current.insert(op.detach_from_parent())
    current_analyses().invalidate()


def move_block(block: ir.Block, region: ir.Region) -> None:
    block.append_to(region)
    current_analyses().invalidate()


def clone(op: ir.Operation, operands: Iterable[ir.Value] = ()) -> ir.Operation:
    """A copy at the insertion point, with these as its first operands."""
    copy = op.clone().operation
    for position, value in enumerate(operands):
        copy.operands[position] = value
    return copy


def copy_of(module: ir.Module) -> ir.Module:
    copy = ir.Module.create()
    with ir.InsertionPoint(copy.body):
        for op in children(module.body):
            clone(op)
    return copy


def clone_into_place(ops: Iterable[ir.Operation], mapping: dict[ir.Value, ir.Value]) -> None:
    """Copy operations to the insertion point, reading and extending `mapping`."""
    for op in ops:
        copy = clone(op)
        _substitute(copy, mapping)
        mapping.update(zip(op.results, copy.results, strict=True))


def run_stock_passes(module: ir.Module, *names: str) -> None:
    """Run passes of MLIR's own. They may erase anything, so drop every handle first."""
    module.operation.verify()  # on invalid IR they would abort the process
    current_analyses().invalidate(frees_addresses=True)
    _pass_manager(names).run(module.operation)


@per_context
def _pass_manager(names: tuple[str, ...]) -> PassManager:
    """A pass collects its patterns when it first runs."""
    manager = PassManager.parse(f"builtin.module({','.join(names)})")
    manager.enable_verifier(False)
    return manager


Pattern = Callable[[ir.Operation], Sequence[ir.Value] | None]
"""Emits what replaces an operation, and gives its results; None if it does not match."""


def apply_patterns(module: ir.Module, patterns: Mapping[str, Pattern]) -> bool:
    """Run MLIR's rewrite driver with a pattern for each name. Gives whether any matched."""
    has_matched = False

    def match_and_rewrite(view: ir.OpView, rewriter: rewrite.PatternRewriter) -> bool:
        nonlocal has_matched
        op = view.operation
        with rewriter.ip, op.location:
            values = patterns[op.name](op)
        if values is None:
            return True  # the bindings' word for failure
        rewriter.replace_op(op, list(values))
        current_analyses().invalidate(frees_addresses=True)
        has_matched = True
        return False

    pattern_set = rewrite.RewritePatternSet()
    for name in patterns:
        pattern_set.add(name, match_and_rewrite)
    rewrite.walk_and_apply_patterns(module.operation, pattern_set.freeze())
    return has_matched
