"""Sorting, selecting and counting."""
