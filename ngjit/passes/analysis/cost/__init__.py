"""How long code takes: the one list of prices, trip counts, and the time of a loop nest."""
