"""What the schedule needs to know of the CPU: vectors, registers and caches."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import llvmlite.binding as llvm

# For systems that do not report their caches: the smallest inner ones of common 64-bit CPUs.
DEFAULT_CACHE_BYTES = {1: 32 << 10, 2: 256 << 10, 3: 32 << 20}
# Since a mend of their microcode, these gather more slowly than they load one item at a time.
_SLOW_GATHERERS = ("skylake", "cascadelake", "cooperlake", "icelake", "tigerlake", "rocketlake")
_X86 = "x86_64-unknown-linux-gnu"


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int  # 0 asks for scalar code, as C export does
    vector_registers: int
    has_fma: bool
    has_half_conversions: bool
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int = DEFAULT_CACHE_BYTES[3]

    @property
    def has_fast_masks(self) -> bool:
        """Does a load or store of some lanes cost no more than one of all?"""
        return self.vector_bytes == 64

    @property
    def has_slow_gathers(self) -> bool:
        return self.cpu.startswith(_SLOW_GATHERERS)

    def lanes(self, itemsize: int) -> int:
        """How many items of this size one vector register holds."""
        return max(1, self.vector_bytes // itemsize)


# NGJIT_CPU's values: triple, LLVM's name for the CPU, and the features that it implies.
_NAMED_CPUS = {
    "sse": (_X86, "x86-64-v2", ""),
    "avx2": (_X86, "x86-64-v3", "+avx2,+fma,+f16c"),
    "avx512": (_X86, "x86-64-v4", "+avx512f,+avx2,+fma,+f16c"),
    "neon": ("aarch64-unknown-linux-gnu", "generic", ""),  # every arm64 CPU has NEON
}


def current_target() -> Target:
    """The host, or the CPU that `NGJIT_CPU` names."""
    name = os.environ.get("NGJIT_CPU") or "host"
    if name != "host" and name not in _NAMED_CPUS:
        raise ValueError(f"NGJIT_CPU must be host, {', '.join(_NAMED_CPUS)}; not {name!r}")
    return named_target(name)


@functools.cache
def named_target(name: str) -> Target:
    triple, cpu, features = _NAMED_CPUS.get(name) or (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
    )
    enabled = set(features.split(","))
    is_arm = triple.startswith(("aarch64", "arm64"))
    vector_bytes = 64 if "+avx512f" in enabled else 32 if "+avx2" in enabled else 16
    caches = DEFAULT_CACHE_BYTES | _host_cache_bytes()
    return Target(
        triple=triple,
        cpu=cpu,
        features=features,
        vector_bytes=vector_bytes,
        vector_registers=32 if is_arm or vector_bytes == 64 else 16,
        has_fma=is_arm or "+fma" in enabled,
        has_half_conversions=is_arm or "+f16c" in enabled,
        l1_bytes=caches[1],
        l2_bytes=caches[2],
        l3_bytes=caches[3],
    )


def _host_cache_bytes() -> dict[int, int]:
    """The data caches of the first core by level, as Linux lists them."""
    return {
        int((size.parent / "level").read_text()): int(size.read_text().rstrip("K\n")) << 10
        for size in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
        if (size.parent / "type").read_text().strip() != "Instruction"
    }
