"""The parts of a host call: what may be called, what it will return, and how values cross over."""
