"""What a user touches: the decorator, its programs, `lower`, pickling and messages."""

from ngjit import libllvm

libllvm.preload()
