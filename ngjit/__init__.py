"""ngjit compiles ordinary NumPy functions to fused, vectorised, threaded machine code."""

import importlib

# A fork must take the compile lock before logging's, as a compiling thread does. It takes them in
# the reverse order of import.
import logging  # noqa: F401
from typing import TYPE_CHECKING

from ngjit import collector as _collector
from ngjit.errors import CompilerError, UnsupportedError

__all__ = [
    "CompilerError",
    "UnsupportedError",
    "get_num_threads",
    "ngjit",
    "ops",
    "set_num_threads",
]

if TYPE_CHECKING:
    from ngjit import ops
    from ngjit.api.dispatcher import ngjit
    from ngjit.runtime.threads import get_num_threads, set_num_threads
else:
    _HOMES = {
        "ngjit": "ngjit.api.dispatcher",
        "get_num_threads": "ngjit.runtime.threads",
        "set_num_threads": "ngjit.runtime.threads",
    }

    def __getattr__(name: str) -> object:
        """Load MLIR and LLVM only for code that asks for something that needs them."""
        if name == "ops":
            return importlib.import_module("ngjit.ops")
        if name not in _HOMES:
            raise AttributeError(f"module 'ngjit' has no attribute {name!r}")
        with _collector.making_lasting_objects():
            globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
