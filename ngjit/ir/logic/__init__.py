"""What can be proved of flags and floats from the operations that compute them."""
