"""The phases of fusion. Each takes the steps of one block and returns better ones."""
