"""The parts of `tile`: which kernels share tiles, how large those are, and what then shrinks."""
