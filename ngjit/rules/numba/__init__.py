"""Calls of Numba's functions, which keep Numba's meaning. Only such a call imports Numba."""
