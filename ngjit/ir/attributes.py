"""Every `ng.*` attribute: what it says, and the operations of other dialects that may carry it.

IRDL cannot declare discardable attributes, so this is their part of the dialect.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from mlir import ir

from ngjit.ir.operations import attribute, unit, walk


class Attribute(NamedTuple):
    name: str
    hosts: tuple[str, ...]

    def is_on(self, op: ir.Operation) -> bool:
        return self.name in op.attributes

    def get(self, op: ir.Operation, default: Any = None) -> Any:
        """An int, a string, a symbol's name or a tuple of ints."""
        if not self.is_on(op):
            return default
        stored = op.attributes[self.name]
        return tuple(stored) if isinstance(stored, ir.DenseI64ArrayAttr) else stored.value

    def set(self, op: ir.Operation, value: Any = None) -> None:
        op.attributes[self.name] = unit() if value is None else attribute(value)

    def rows(self, op: ir.Operation, width: int) -> list[tuple[int, ...]]:
        """A table that is stored row after row."""
        flat = self.get(op, ())
        return [flat[at : at + width] for at in range(0, len(flat), width)]

    def add_row(self, op: ir.Operation, *row: int) -> None:
        self.set(op, [*self.get(op, ()), *row])

    def remove(self, op: ir.Operation) -> None:
        if self.is_on(op):
            del op.attributes[self.name]


_DECLARED: dict[str, Attribute] = {}


def _declare(name: str, *hosts: str) -> Attribute:
    return _DECLARED.setdefault(name, Attribute(name, hosts))


RESULTS = _declare("ng.results", "func.func")
"""The positions of the parameters that are new arrays and scalars, seen only if all goes well."""
SIZES = _declare("ng.sizes", "func.func")
"""For each parameter that is a varying size: its position, its least, greatest and usual value."""
COUNTS = _declare("ng.counts", "func.func")
"""For each term of a buffer's item count: its position, a factor, and those of up to four sizes."""
TASK = _declare("ng.task", "func.func")
"""The function runs a range of a parallel loop's iterations on one thread."""
ROUTINE = _declare("ng.routine", "func.func", "scf.while")
"""The name of a function of the user's that is called. As traced, it is a loop that runs once."""
MERGE = _declare("ng.merge", "func.func")
"""On a reduction's combiner: the function that joins two partial results, in either order."""

ROLE = _declare("ng.role", "linalg.generic")
"""The compiler added the kernel to serve another: to "pack" or to "combine", for instance."""
TRIANGLE = _declare("ng.triangle", "linalg.generic")
"""Two axes. Only the points with `i <= j` on them are needed."""
REPORT = _declare("ng.kernel", "linalg.generic")
"""The kernel's position among those that `explain` lists."""
TEMPORARY = _declare("ng.temporary", "memref.alloc", "ng.pool")
"""The buffer's number in `explain`."""
CYCLES = _declare("ng.cycles", "func.call", "ng.parallel")
"""How long an operation takes whose body is elsewhere."""

PARALLEL = _declare("ng.parallel", "scf.for")
"""The iterations are independent, and are to run on threads."""
LANES = _declare("ng.lanes", "scf.for")
"""The iterations are independent, and this many are to run side by side in vectors."""
TILES = _declare("ng.tiles", "scf.for", "scf.while")
"""Tiling made the loop, and not the user."""
SLICES = _declare("ng.slices", "scf.for")
"""Its kernels add up one product, which reports show as a whole."""
INDIVISIBLE = _declare("ng.indivisible", "scf.for", "ng.parallel", "func.func")
"""Memory holds no state that the user's code would reach until it ends, so Ctrl-C waits."""
TRIPS = _declare("ng.trips", "scf.for", "scf.while")
"""A bound on the trip count, noted while it could still be proved."""
FALLBACK = _declare("ng.fallback", "scf.for", "scf.while")
"""A copy of a loop for its rare cases, such as a check that may fail. It is not optimised."""
DEPENDENT = _declare("ng.dependent", "scf.for")
"""The iterations depend on each other, which need not be tested again."""
PACKED = _declare("ng.packed", "scf.for")
"""The loop reads a packed copy of an operand."""
PROMOTING = _declare(
    "ng.promoting", "scf.for", "scf.while", "scf.if", "memref.load", "memref.store"
)
"""Within `promote_to_registers` only: the operation touches the item that is being promoted."""


def verify_attributes(root: ir.Operation) -> None:
    """Raise ValueError for an `ng.*` attribute that is not declared for its operation."""
    for op in walk(root):
        # MLIR's conversions copy attributes to the operations that they make.
        for name in () if op.name.startswith(("llvm.", "cf.")) else op.attributes:
            if name.startswith("ng.") and op.name not in _DECLARED.get(name, (name, ()))[1]:
                raise ValueError(f"{name} is not an attribute of {op.name}")
