"""`f.profile`: one call of a program that is compiled for it alone, with timers."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable
from typing import Any

from ngjit.api.specialisations import Specialisations
from ngjit.contract.abi import Executable
from ngjit.explain.facts import Facts, outline_of
from ngjit.explain.profile import Profile
from ngjit.frontend.tracer import TracedProgram
from ngjit.passes.pipeline import run_profiled
from ngjit.runtime import codegen
from ngjit.runtime.library import Runtime
from ngjit.runtime.threads import get_num_threads
from ngjit.target import Target


class _Profiled(Specialisations):
    """It starts from what the function has learnt, so its program is the one that a call gets."""

    def __init__(self, plain: Specialisations) -> None:
        super().__init__(plain.function, plain.options)
        self.history = copy.copy(plain.history)
        self.history.layouts = plain.history.layouts[:]
        self.facts: Facts | None = None
        self.started = time.perf_counter()

    def _executable(self, traced: TracedProgram, target: Target) -> Executable:
        outline = outline_of(traced)
        done = run_profiled(traced.module, self.options, target)
        name = getattr(self.function, "__name__", self.name)
        self.facts = Facts(name, outline, done, target, get_num_threads(), done.seconds)
        level = self.options.opt_level
        return Executable(
            codegen.object_files(done.llvm_ir, target, level, done.has_scalar_loops), done.needs
        )

    def runner(self, runtime: Runtime) -> Callable[..., Any]:
        run = super().runner(runtime)
        self.started = time.perf_counter()
        return run


def profile(plain: Specialisations, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Profile:
    profiled = _Profiled(plain)
    result = profiled.miss(*args, **kwargs)
    return Profile(plain.name, profiled.facts, time.perf_counter() - profiled.started, result)
