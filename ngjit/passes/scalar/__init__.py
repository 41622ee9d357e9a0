"""Passes over the loops that the user wrote: simplify, remove checks, raise to kernels."""
