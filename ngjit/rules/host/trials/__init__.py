"""Learning what a host call gives, by trying it out."""
