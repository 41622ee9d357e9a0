"""What the passes note down about a program, for `explain` to put into words."""
