"""The two vectorisers: `schedule` and `emit` for kernels, the rest for the user's loops."""
