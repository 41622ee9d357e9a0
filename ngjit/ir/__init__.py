"""The vocabulary that tracing and the passes share: the ng dialect, types, and builders."""

from ngjit import libllvm

libllvm.preload()
