"""Functions whose compiled form may differ from Python's or NumPy's in the last bits.

Exact code leaves a function of sizes to Python, and programs count on those very bits, as in
`int(math.log(n, 3))` or `int(n ** (1 / 3))`. So such a function makes its sizes exact.
"""

from __future__ import annotations

import numpy as np

from ngjit.frontend.recording.constants import require_exact_sizes
from ngjit.ir.casts import Number, parts

# On real numbers, these have only one right answer.
EXACT_UFUNCS = {
    *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.fmod),
    *(np.sqrt, np.square, np.reciprocal, np.negative, np.positive, np.absolute, np.fabs),
    *(np.floor, np.ceil, np.trunc, np.rint, np.modf, np.sign, np.copysign),
    *(np.minimum, np.maximum, np.fmin, np.fmax, np.isnan, np.isinf, np.isfinite),
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
}


def approximating(*operands: Number) -> None:
    require_exact_sizes(part.value for each in operands for part in parts(each))
