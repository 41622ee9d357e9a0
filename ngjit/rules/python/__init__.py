"""Python's own numbers, built-in functions, `math` and iterators."""
