"""Products, contractions, convolutions and norms."""
