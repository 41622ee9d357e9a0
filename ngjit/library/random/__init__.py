"""Random variates. A stream is a promise, so the order of every draw and rounding matters here."""
