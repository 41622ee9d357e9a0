"""From a Python function to MLIR, by running it on stand-ins that record what is done to them.

`tracer.py` drives it. Each folder imports only those listed after it: `control`, `results`,
`calls`, `outside`, `values`, `recording`, `source`.
"""
