"""`python -m ngjit` prints what a bug report needs: versions, the CPU, threads and the cache."""

from __future__ import annotations

import argparse
import platform
from importlib.metadata import version

import llvmlite.binding as llvm

from ngjit.runtime import disk_cache
from ngjit.runtime.threads import get_num_threads
from ngjit.target import current_target


def _cache_summary() -> str:
    try:
        sizes = [status.st_size for status in disk_cache.entries()]
    except OSError as error:
        return f"not used: {error.strerror or error}"
    return f"{len(sizes)} entries, {sum(sizes) >> 10} KiB of {disk_cache.MAX_BYTES >> 20} MiB"


def main() -> None:
    parser = argparse.ArgumentParser("python -m ngjit", description=__doc__)
    parser.add_argument("--clear-cache", action="store_true", help="empty the disk cache first")
    if parser.parse_args().clear_cache:
        try:
            disk_cache.clear()
        except OSError as error:
            parser.exit(1, f"Cannot clear {disk_cache.folder()}: {error.strerror or error}\n")
    target = current_target()
    facts = {
        "ngjit": version("ngjit"),
        "Python": f"{platform.python_version()} on {platform.platform()}",
        "NumPy": version("numpy"),
        "MLIR": version("xtc-mlir-python-bindings"),
        "LLVM": f"{'.'.join(map(str, llvm.llvm_version_info))} (llvmlite {version('llvmlite')})",
        "CPU": f"{target.cpu} ({target.triple})",
        "vectors": f"{target.vector_registers} registers of {8 * target.vector_bytes} bits",
        "CPU caches": f"L1 {target.l1_bytes >> 10} KiB, L2 {target.l2_bytes >> 10} KiB",
        "threads": get_num_threads(),
        "disk cache": f"{disk_cache.folder()} ({_cache_summary()})",
    }
    for name, fact in facts.items():
        print(f"{name:<12}{fact}")


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:  # a bad environment variable
        raise SystemExit(str(error)) from None
