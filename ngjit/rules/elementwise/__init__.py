"""Ufuncs, operators, conversions, and whatever else works item by item."""
