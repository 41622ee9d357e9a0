"""How long code takes: one list of prices, trip counts, and one walk that adds them up."""
