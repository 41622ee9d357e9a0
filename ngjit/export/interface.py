"""What an exported function takes, gives and holds, as both kinds of export see it."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from mlir import ir

from ngjit.ir.linear import Index
from ngjit.ir.types import DType, is_half

MAX_STACK_SCRATCH_BYTES = 4096  # what any thread's stack can spare; more is allocated at each call


class Role(enum.Enum):
    VALUE = "by value"
    READ = "read"
    UPDATED = "updated in place"
    RESULT = "result"


@dataclass(frozen=True)
class Parameter:
    """A parameter of the C function, and the argument of the traced one that it becomes."""

    name: str
    position: int
    role: Role
    dtype: DType
    shape: tuple[Index | str | None, ...] = ()  # None: decided by data; text: by other parameters
    note: str = ""

    @property
    def c_type(self) -> str:
        if self.role is Role.VALUE:
            return c_item_type(self.dtype)
        return f"{'const ' if self.role is Role.READ else ''}{c_item_type(self.dtype)} *"


@dataclass(frozen=True)
class Embedded:
    """The bytes of an array that the function captured. One that it writes is a global variable."""

    name: str
    position: int
    dtype: DType
    data: bytes
    is_written: bool
    note: str = ""


@dataclass
class Interface:
    name: str
    parameters: list[Parameter] = field(default_factory=list)
    embedded: list[Embedded] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    """Arguments that C has no type for, as `name = value`."""
    failures: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Export:
    """An argument of the module's main function that the interface does not name is unused."""

    module: ir.Module
    interface: Interface


def c_item_type(dtype: DType) -> str:
    """A 16-bit float is its bits."""
    if is_half(dtype):
        return "uint16_t"
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    real = "float" if dtype.char in "fF" else "double"
    return {"b": "bool", "f": real, "c": f"{real} _Complex"}[dtype.kind]
