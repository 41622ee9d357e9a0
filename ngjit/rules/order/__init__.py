"""Sorting and what rests on it: quantiles, sets and histograms."""
