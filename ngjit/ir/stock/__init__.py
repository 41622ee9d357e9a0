"""Builders for the dialects that come with MLIR: affine, linalg, vector and LLVM's pointers."""
