"""The array operations of the ng dialect: for each, the shapes that it takes and its kernels."""
