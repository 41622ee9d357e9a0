"""Checking at each call that a program's guards hold, and saying which one did not."""
