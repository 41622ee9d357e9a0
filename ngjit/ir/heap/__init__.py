"""Growable memory: its operations, and the functions that they become."""
