"""Loading object code into this process."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping

import llvmlite.binding as llvm

from ngjit.ir.context import compile_lock

_retired: list[tuple[llvm.ResourceTracker, llvm.LLJIT]] = []


class Library:
    """Linked code, which is unmapped when this object goes."""

    def __init__(
        self, files: Iterable[bytes], imports: Mapping[str, int], exports: Iterable[str]
    ) -> None:
        builder = llvm.JITLibraryBuilder().add_current_process()
        for file in files:
            builder.add_object_img(file)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        with compile_lock:
            _unload_retired()
            # A JIT of its own, because a shared one keeps something of every library.
            jit = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
            self._tracker = builder.link(jit, "ngjit")
        weakref.finalize(self, _retire, self._tracker, jit).atexit = False

    def address(self, name: str) -> int:
        return int(self._tracker[name])


def _retire(tracker: llvm.ResourceTracker, jit: llvm.LLJIT) -> None:
    """Any thread may drop a library, at any moment, so this must not wait for the lock."""
    _retired.append((tracker, jit))
    if compile_lock.acquire(blocking=False):
        try:
            _unload_retired()
        finally:
            compile_lock.release()


def _unload_retired() -> None:
    """Under the compile lock, so that a fork never finds llvmlite's own lock held."""
    while _retired:
        tracker, jit = _retired.pop()
        tracker.close()
        jit.close()
