"""The part of the runtime that is machine code, written with `builder` so as to need no C compiler.

The functions here do not run in Python. Each is called once, to emit the code that it describes.
"""
