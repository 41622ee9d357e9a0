"""Recursion: inlined while constants end it soon, and otherwise compiled as a function."""
