"""The answer to "why is this fast, or slow?", in the user's terms."""
