"""Sizes that vary from call to call: parameters of the program, with ranges that guards check."""

from __future__ import annotations

from typing import Any, NamedTuple

from mlir import ir

from ngjit.ir.analyses import analysis
from ngjit.ir.attributes import SIZES
from ngjit.ir.operations import definer

# Rounding errors grow with the additions that one float32 accumulator makes in a row. NumPy's
# pairwise sum makes 16 and then some. A sum that may be longer than this gets a float64 total.
MAX_SUM_CHAIN = 32


class Size(NamedTuple):
    least: int
    most: int
    usual: int


@analysis
def varying_size(key: Any) -> Size | None:
    """What the program's guards promise of this atom, if it is a size that varies."""
    if not isinstance(key, ir.BlockArgument):
        return None
    rows = (row for row in SIZES.rows(definer(key), 4) if row[0] == key.arg_number)
    return next((Size(*row[1:]) for row in rows), None)


def declare_size(parameter: ir.Value, size: Size) -> None:
    """Its range may later be narrowed. What was proved from the wider one still holds."""
    function, position = definer(parameter), parameter.arg_number
    others = [row for row in SIZES.rows(function, 4) if row[0] != position]
    SIZES.set(function, [each for row in sorted([*others, (position, *size)]) for each in row])
