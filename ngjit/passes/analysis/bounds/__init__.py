"""Proving bounds on integers from the loops, branches and checks around them."""
