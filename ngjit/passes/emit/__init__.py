"""Emitting a scheduled kernel as affine loops over explicit vectors."""
