"""Routines: the user's functions that are called and not inlined, as recursive ones are."""
