"""Traced arrays and scalars, their shapes, and the primitives that rules are made of."""
