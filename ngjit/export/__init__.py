"""Programs that run where there is no Python: object files and C source, each with a header."""
