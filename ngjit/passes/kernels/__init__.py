"""Passes over array kernels: fuse, reuse memory, tile and pack."""
