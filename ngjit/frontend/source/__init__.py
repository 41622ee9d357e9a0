"""Finding a function's syntax, and rewriting it so that it calls the tracer's hooks."""
