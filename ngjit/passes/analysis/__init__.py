"""Questions about the IR, which change nothing: bounds, dependence, aliasing, liveness, cost."""
