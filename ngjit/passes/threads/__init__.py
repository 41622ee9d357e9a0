"""Which loops get threads, and why."""
