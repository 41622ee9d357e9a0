"""What the families of rules share. Nothing here registers a rule."""
