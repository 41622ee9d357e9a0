"""Dates, records and arrays of strings: which rules take them, and what only they need."""
