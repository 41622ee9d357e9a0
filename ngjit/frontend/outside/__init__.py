"""Arguments, globals and attributes: what stands in for each, and the guard that it gets."""
