"""The pass `fuse`, and its phases. Each takes the steps of one block and returns better ones."""
