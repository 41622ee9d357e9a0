"""Draws from NumPy's and Python's generators, with their streams and in their own states."""
