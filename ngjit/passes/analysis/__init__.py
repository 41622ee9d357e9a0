"""What operations touch, and when two of them may touch the same memory."""
