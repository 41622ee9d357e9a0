"""The long sweep behind `make accuracy`: prints the table of docs/accuracy.md."""

import sys

import numpy as np
from mathlib.harness import FUSED, UNFUSED, math_kernel
from mathlib.references import (
    DOUBLE_ONLY,
    FUNCTIONS,
    MAX_ULP,
    by_mpmath,
    by_wider_type,
    errors_of,
    has_wider_type,
    samples,
)

ROUNDS = 20
POINTS_PER_ROUND = {by_wider_type: 200_000, by_mpmath: 5_000}


def worst_errors(name, dtype):
    """With FMA, and without."""
    arity = FUNCTIONS[name].ufunc.nin
    kernels = [math_kernel(name, arity, dtype, 16, t, optimise=True) for t in (FUSED, UNFUSED)]
    reference = by_wider_type if has_wider_type(name, dtype) else by_mpmath
    errors = []
    for seed in range(ROUNDS):
        arguments = samples(name, dtype, POINTS_PER_ROUND[reference], seed)
        exact = reference(name, arguments)
        errors.append(
            [errors_of(name, arguments, kernel(*arguments), exact).max() for kernel in kernels]
        )
    return np.max(errors, axis=0).tolist()


def main():
    print("| Function | float32 | float32, no FMA | float64 | float64, no FMA |")
    print("|---|---|---|---|---|")
    everything = []
    for name, function in FUNCTIONS.items():
        singles = [] if name in DOUBLE_ONLY else worst_errors(name, np.float32)
        row = singles + worst_errors(name, np.float64)
        cells = ["|"] * (4 - len(row)) + [f"{error:.2f} |" for error in row]
        print(f"| `{function.ufunc.__name__}` |", *cells, flush=True)
        everything += row
    if not np.max(everything) <= MAX_ULP:
        sys.exit(f"a function is more than {MAX_ULP} ULP off")


if __name__ == "__main__":
    main()
