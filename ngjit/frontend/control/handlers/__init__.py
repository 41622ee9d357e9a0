"""`try` and `with` around code that may raise at run time.

A `try` first runs as Python's own, under a `Catcher` that only watches. Once that sees a run-time
exception that a clause would take, the trace starts again and the statement is compiled.
"""
