"""Stop `any`, `all` and the search for a first true item once the answer is known.

    generic (i < n) { found |= x[i] > 0 }   =>   while not found and items are left:
                                                     the same generic, on the next stretch

Each stretch is a quarter as long as all before it. So little is read in vain, and the long
stretches of a search that finds nothing still get threads.
"""

from __future__ import annotations

from mlir import ir

from ngjit.ir.attributes import TILES
from ngjit.ir.control import Values, repeat_while
from ngjit.ir.index import greatest, index_val, least
from ngjit.ir.linear import atom
from ngjit.ir.operations import definer, function_name, location
from ngjit.ir.scalar import Val, constant
from ngjit.ir.types import BOOL, INT64, integer_type
from ngjit.ir.view import load
from ngjit.passes.kernels.model.fold import Fold
from ngjit.passes.kernels.model.kernel import Kernel
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.kernels.model.writer import write_kernel
from ngjit.passes.settings import Settings

MIN_POINTS = 1 << 14  # fewer are read in about a microsecond
FIRST_POINTS, GROWTH_DIVISOR = 1 << 12, 4

# The flag that decides each fold of flags. A stretch that holds none leaves the total as it was.
_DECIDING = {"arith.ori": 1, "arith.maxui": 1, "arith.andi": 0, "arith.minui": 0, "arg_maxui_i8": 1}


def run(kernels: Kernels, settings: Settings) -> None:
    kernels.replace_each(lambda kernel: [_search(kernel) if can_exit_early(kernel) else kernel])


def can_exit_early(kernel: Kernel) -> bool:
    if kernel.stores or kernel.parallel or len(kernel.folds) != 1 or kernel.size() < MIN_POINTS:
        return False
    (fold,), item = kernel.folds, kernel.folds[0].items[0]
    is_flag = item.name == "arith.extui" and item.operands[0].type == integer_type(1)
    return is_flag and _name(fold) in _DECIDING


def _name(fold: Fold) -> str:
    return fold.combiner if isinstance(fold.combiner, str) else function_name(fold.combiner)


def _search(kernel: Kernel) -> ir.Operation:
    kernel = kernel.coalesced()
    axis = 0 if kernel.is_ordered else kernel.memory_order(kernel.reduced)[0]
    (fold,), extent = kernel.folds, kernel.extents[axis]
    first = -(-FIRST_POINTS * kernel.sizes[axis] // kernel.size())

    def stretch(carried: Values) -> Values:
        start = least(greatest(atom(carried[0]), 0), extent)
        length = least(extent - start, greatest(first, start // (GROWTH_DIVISOR * first) * first))
        write_kernel(kernel.restricted({axis: (start, length)}))
        total, end = fold.accesses[0], index_val(start + length)
        flag = Val(load(total.base, total.at.offset)) & 1  # an initial value may set other bits
        is_open = flag.differs(_DECIDING.get(_name(fold), 0))
        return [end.value, (is_open & (end < index_val(extent))).value]

    with location(kernel.lines):
        initial = [constant(0, INT64).value, constant(True, BOOL).value]
        op = definer(repeat_while(lambda carried: Val(carried[1]), initial, stretch)[0])
    TILES.set(op)
    return op
