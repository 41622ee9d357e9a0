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
from ngjit.passes.facts.probes import Probe
from ngjit.passes.kernels.model.kernels import Kernels
from ngjit.passes.lower.array_operations.table import verify_shapes
from ngjit.passes.settings import Findings, Settings
from ngjit.target import Target

TRACED = "traced"  # the stage before any pass


class Group(NamedTuple):
    """Passes that run if all the conditions hold. A pass is a module with a function `run`."""

    name: str
    passes: Sequence[ModuleType]
    conditions: Sequence[Condition] = ()


class KernelGroup(Group):
    """Its passes take `Kernels` instead of the module. Such groups in a row share one reading."""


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
    verify_each: bool = True,
    profile: Probe | None = None,
) -> Compilation:
    compilation = Compilation(profile=profile)
    settings = Settings(options, target, compilation)
    with _Manager(module, compilation, keep_ir, verify_each) as manager:
        with manager.stage(TRACED):
            module.operation.verify()
            verify_shapes(module.operation)
        for group, members in itertools.groupby(passes.items(), lambda each: each[1].group):
            applies = all(holds(module, settings) for holds in group.conditions)
            for name, each in members:
                if applies:
                    with manager.stage(name, isinstance(group, KernelGroup)) as program:
                        each.run(program, settings)
                else:
                    manager.skip(name)
        manager.write_kernels()
    return compilation


class _Manager(contextlib.ExitStack):
    """On its stack are the `Analyses` of the kernels that have been read and not yet written."""

    def __init__(
        self, module: ir.Module, compilation: Compilation, keep_ir: bool, verify_each: bool
    ) -> None:
        super().__init__()
        self.module, self.compilation, self.verifies_each = module, compilation, verify_each
        self.keeps_ir, self.prints_ir = keep_ir, flag_variable("NGJIT_PRINT_IR")
        self.kernels: Kernels | None = None
        self.last_stage, self.text = TRACED, ""

    @contextlib.contextmanager
    def stage(self, name: str, takes_kernels: bool = False) -> Iterator[ir.Module | Kernels]:
        if not takes_kernels:
            self.write_kernels()
        self.last_stage = name
        with self._charged_to(name):
            if takes_kernels:
                if self.kernels is None:
                    self.enter_context(Analyses())
                    self.kernels = Kernels(self.module)
                yield self.kernels
            else:
                with Analyses():
                    yield self.module
                self._verify()
        if self.keeps_ir or self.prints_ir:
            self._show(name)

    def write_kernels(self) -> None:
        if self.kernels is not None:
            with self._charged_to(self.last_stage):
                self.kernels.write()
                self.kernels = None
                self.close()
                self._verify()

    def _verify(self) -> None:
        if self.verifies_each:
            self.module.operation.verify()

    def skip(self, name: str) -> None:
        if self.keeps_ir:
            self.compilation.stages[name] = self.text

    @contextlib.contextmanager
    def _charged_to(self, name: str) -> Iterator[None]:
        started, seconds = time.perf_counter(), self.compilation.seconds
        with self._blamed_on(name):
            yield
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - started

    @contextlib.contextmanager
    def _blamed_on(self, name: str) -> Iterator[None]:
        try:
            yield
        except (UnsupportedError, MemoryError):
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise CompilerError(reason, name, str(self.module)) from error

    def _show(self, name: str) -> None:
        with self._blamed_on(name):
            shown = self.module.operation if self.kernels is None else self.kernels.preview()
            shown.verify()
            verify_attributes(shown)
        self.text = str(shown)
        if self.keeps_ir:
            self.compilation.stages[name] = self.text
        if self.prints_ir:
            milliseconds = self.compilation.seconds[name] * 1e3
            print(f"// stage {name}: {milliseconds:.1f} ms\n{self.text}", file=sys.stderr)
