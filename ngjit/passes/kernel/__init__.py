"""A `linalg.generic` as plain Python data, which passes read, reshape and write back."""
