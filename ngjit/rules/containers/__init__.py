"""Lists and deques whose contents exist at run time, and the functions that take them."""
