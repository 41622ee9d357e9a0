"""`str` and `bytes` whose contents are known only at run time."""
