"""Combining items along axes: sums, extremes, statistics, scans and differences."""
