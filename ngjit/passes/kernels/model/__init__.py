"""A `linalg.generic` as an immutable `Kernel`, which passes read, reshape and write back."""
