"""The LLVM library that MLIR's wheels were built against.

Its name is plain `libLLVM.so`, and the loader searches `LD_LIBRARY_PATH` before the wheels' own
folders, so any other LLVM there would be taken for it.
"""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

import mlir

# There is none beside bindings that the user has built.
_LIBRARIES = [
    library
    for package in list(mlir.__path__)[:1]
    for library in Path(package).parent.glob("llvm/lib/libLLVM.so")
]


def preload() -> None:
    """Call this before the bindings are imported: a loaded library is never searched for."""
    for library in _LIBRARIES:
        ctypes.CDLL(str(library))


def tool_environment() -> dict[str, str]:
    """The environment for one of the wheels' programs."""
    folders = [*(str(each.parent) for each in _LIBRARIES), os.environ.get("LD_LIBRARY_PATH")]
    return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
