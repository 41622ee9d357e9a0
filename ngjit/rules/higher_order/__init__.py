"""Functions that take one of the user's: `np.vectorize`, `ops.map` and their kin."""
