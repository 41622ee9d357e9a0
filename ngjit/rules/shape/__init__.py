"""Changing shape and order: views, reshaping, joining, splitting, padding, `roll` and `tile`."""
