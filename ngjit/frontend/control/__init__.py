"""Loops, branches and handlers on run-time values, and merging values across them."""
