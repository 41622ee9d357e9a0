"""Reading and writing by subscript, index array, mask or search."""
