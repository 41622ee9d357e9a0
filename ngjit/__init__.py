"""ngjit compiles ordinary NumPy functions to fused, vectorised, threaded machine code."""
