"""What every pass is told, and what the passes find out for the caller."""

from __future__ import annotations

from dataclasses import dataclass, field

from ngjit.contract.abi import Needs
from ngjit.errors import SourceLine
from ngjit.options import Options
from ngjit.passes.facts.probes import Probe
from ngjit.target import Target


@dataclass(frozen=True)
class BufferReport:
    number: int  # a parameter's position, or a count among the temporaries
    is_temporary: bool
    size: int | None  # in bytes; None: known at run time


@dataclass
class KernelReport:
    """One pass over memory: a loop nest, or several that share their outer tiles."""

    lines: list[SourceLine] = field(default_factory=list)
    shapes: list[tuple[int | None, ...]] = field(default_factory=list)  # None: known at run time
    tiles: list[int] = field(default_factory=list)
    vector_width: int = 1
    is_parallel: bool = False
    packs_operands: bool = False
    reads: set[BufferReport] = field(default_factory=set)
    writes: set[BufferReport] = field(default_factory=set)
    loop: SourceLine | None = None  # the innermost one of the user's around it
    probe: Probe | None = field(default=None, repr=False)


@dataclass
class Findings:
    kernels: list[KernelReport] = field(default_factory=list)
    fusion_ends: list[tuple[SourceLine | None, str]] = field(default_factory=list)
    """Each intermediate array that is stored whole, and why."""
    numpy_bytes: int = 0
    """What the traced program allocates, results aside, with each loop counted once."""
    needs: Needs = field(default_factory=Needs)
    has_scalar_loops: bool = False
    temporaries_seen: int = 0
    profile: Probe | None = None
    """Given only if the program is to be timed. The passes put their probes inside it."""


@dataclass(frozen=True)
class Settings:
    options: Options
    target: Target
    findings: Findings = field(default_factory=Findings)

    @property
    def cache_bytes(self) -> int:
        """The cache that outer tiles are sized for."""
        sizes = {1: self.target.l1_bytes, 2: self.target.l2_bytes}
        return self.options.tile_cache_size or sizes[self.options.tile_cache_level]

    @property
    def inner_cache_bytes(self) -> int:
        return min(self.target.l1_bytes, self.cache_bytes)
