"""The pass `tile`: which kernels share tiles, how large those are, and what then shrinks."""
