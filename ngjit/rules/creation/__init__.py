"""New arrays: filled, copied, evenly spaced, or computed from positions."""
