"""Cutting a module of LLVM IR into parts, which LLVM can compile at the same time.

A function that is never inlined is defined in one part and declared in the others. Any other
function is copied into each part that calls it. The cut depends on the text alone, so a program's
code is the same with any number of threads.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ngjit.contract.abi import SCHEDULED

# LLVM's time for a line, by the passes that its function gets, and for setting up one more part.
UNOPTIMISED_COST, KERNEL_COST, SCALAR_COST, PART_COST = 1, 3, 12, 150
COST_OF_FOUR_PARTS = 40 * PART_COST

_NAME = r'@(?:"[^"]*"|[\w.$-]+)'
_FUNCTION = re.compile(
    rf"^define (?:internal )?([^@]*({_NAME}).*?(#\d+)?) {{\n((?:(?:[^}}\n].*)?\n)*)}}\n",
    re.MULTILINE,
)
_ATTRIBUTES = re.compile(r"^attributes (#\d+) = (.*)", re.MULTILINE)


class Part(NamedTuple):
    llvm_ir: str
    has_scalar_loops: bool


class _Function(NamedTuple):
    signature: str
    attributes: str
    body: str

    @property
    def stands_alone(self) -> bool:
        return "noinline" in self.attributes

    @property
    def is_scalar(self) -> bool:
        return "optnone" not in self.attributes and SCHEDULED not in self.attributes


def parts_of(llvm_ir: str, has_scalar_loops: bool) -> list[Part]:
    """The costliest comes first. Entries must be `noinline`, and no variable may be defined."""
    module = _Module(llvm_ir, has_scalar_loops)
    costs = {
        name: module.cost(name) for name, each in module.functions.items() if each.stands_alone
    }
    count = 4 if sum(costs.values()) >= COST_OF_FOUR_PARTS else 2
    groups: list[dict[str, int]] = [{} for _ in range(count)]
    for name in sorted(costs, key=lambda each: -costs[each]):
        min(groups, key=lambda each: sum(each.values()))[name] = costs[name]
    groups.sort(key=lambda each: -sum(each.values()))
    if sum(groups[1].values()) < PART_COST:
        return [Part(llvm_ir, has_scalar_loops)]
    assert not re.search(r"^@\S+ = (?!external)", module.rest, re.MULTILINE)
    return [module.part(list(each)) for each in groups if each]


class _Module:
    def __init__(self, llvm_ir: str, has_scalar_loops: bool) -> None:
        self.has_scalar_loops, self.rest = has_scalar_loops, _FUNCTION.sub("", llvm_ir)
        attributes = dict(_ATTRIBUTES.findall(self.rest))
        self.functions = {
            name: _Function(signature, attributes.get(group, ""), body)
            for signature, name, group, body in _FUNCTION.findall(llvm_ir)
        }

    def used_by(self, roots: list[str]) -> list[str]:
        """The roots, the functions that they name, and those that the inlinable ones name."""
        found = list(roots)
        for name in found:
            if name in roots or not self.functions[name].stands_alone:
                named = dict.fromkeys(re.findall(_NAME, self.functions[name].body))
                found += [each for each in named if each in self.functions and each not in found]
        return found

    def cost(self, name: str) -> int:
        root, *used = map(self.functions.__getitem__, self.used_by([name]))
        lines = sum(each.body.count("\n") for each in used if not each.stands_alone)
        lines += root.body.count("\n")
        if "optnone" in root.attributes:
            return lines * UNOPTIMISED_COST
        return lines * (SCALAR_COST if self.has_scalar_loops and root.is_scalar else KERNEL_COST)

    def part(self, roots: list[str]) -> Part:
        text = [self.rest]
        for name in self.used_by(roots):
            function = self.functions[name]
            if name in roots or not function.stands_alone:
                linkage = "" if name in roots else "internal "
                text.append(f"define {linkage}{function.signature} {{\n{function.body}}}\n")
            else:
                text.append(f"declare {function.signature}\n")
        is_scalar = any(self.functions[name].is_scalar for name in roots)
        return Part("".join(text), self.has_scalar_loops and is_scalar)
