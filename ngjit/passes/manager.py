"""The pass manager: it runs passes, and verifies, times and prints what each one leaves."""

from __future__ import annotations

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from mlir import ir

from ngjit.errors import CompilerError, UnsupportedError
from ngjit.ir.analyses import Analyses
from ngjit.ir.attributes import verify_attributes
from ngjit.options import Options, flag_variable
from ngjit.passes.conditions import Condition
from ngjit.passes.lower.array_operations.table import verify_shapes
from ngjit.passes.settings import Findings, Settings
from ngjit.target import Target

TRACED = "traced"  # the stage before any pass


class Group(NamedTuple):
    """Passes that run if all the conditions hold. A pass is a module with a function `run`."""

    name: str
    passes: Sequence[ModuleType]
    conditions: Sequence[Condition] = ()


class Pass(NamedTuple):
    run: Callable[[Any, Settings], None]
    group: Group = Group("", ())


def passes_of(groups: Sequence[Group]) -> dict[str, Pass]:
    """Each pass under the name of its file, which is also that of the stage that it leaves."""
    passes: dict[str, Pass] = {}
    for group in groups:
        for each in group.passes:
            name = each.__name__.rpartition(".")[2]
            passes[f"{name}_again" if name in passes else name] = Pass(each.run, group)
    return passes


@dataclass
class Compilation(Findings):
    llvm_ir: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    """For each stage that was not skipped."""
    stages: dict[str, str] = field(default_factory=dict)
    """The IR, if it was asked for. A skipped pass leaves it as it was."""


def run_passes(
    module: ir.Module,
    options: Options,
    target: Target,
    passes: Mapping[str, Pass],
    keep_ir: bool = False,
) -> Compilation:
    manager = _Manager(
        module, Settings(options, target, compilation := Compilation()), compilation, keep_ir
    )
    with manager.stage(TRACED):
        verify_shapes(module.operation)
    for group, members in itertools.groupby(passes.items(), lambda each: each[1].group):
        applies = all(holds(module, manager.settings) for holds in group.conditions)
        for name, each in members:
            if applies:
                with manager.stage(name):
                    each.run(module, manager.settings)
            else:
                manager.skip(name)
    return compilation


class _Manager:
    def __init__(
        self, module: ir.Module, settings: Settings, compilation: Compilation, keep_ir: bool
    ) -> None:
        self.module, self.settings, self.compilation = module, settings, compilation
        self.keeps_ir, self.prints_ir = keep_ir, flag_variable("NGJIT_PRINT_IR")
        self.text = ""

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            with Analyses():
                yield
            self.module.operation.verify()
            if self.keeps_ir:
                verify_attributes(self.module.operation)
        except (UnsupportedError, MemoryError):
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise CompilerError(reason, name, str(self.module)) from error
        self.compilation.seconds[name] = seconds = time.perf_counter() - started
        if self.keeps_ir or self.prints_ir:
            self.text = str(self.module)
        if self.keeps_ir:
            self.compilation.stages[name] = self.text
        if self.prints_ir:
            print(f"// stage {name}: {seconds * 1e3:.1f} ms\n{self.text}", file=sys.stderr)

    def skip(self, name: str) -> None:
        if self.keeps_ir:
            self.compilation.stages[name] = self.text
