"""Copying an operand that is read many times into the layout that its reader wants."""
