"""Benchmarks. `make bench` runs the race; the Makefile lists the others."""
