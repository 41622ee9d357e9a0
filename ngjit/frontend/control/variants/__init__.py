"""Values whose type depends on the path: passing them on, and tracing their uses arm by arm."""
