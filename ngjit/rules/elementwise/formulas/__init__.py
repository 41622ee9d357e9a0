"""What each ufunc does to one item, written over `Val` and `Complex`. Nothing here can fail."""
