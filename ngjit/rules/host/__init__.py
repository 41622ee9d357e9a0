"""Host calls: what has no compiled form runs in Python, on the program's buffers."""
