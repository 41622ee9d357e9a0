"""What `f.lower(*args)` returns: a compiled program to look at or export, which has not run."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ngjit.api.former_stages import FORMER_STAGES
from ngjit.api.interrupts import safe_interrupts
from ngjit.explain.facts import Facts, outline_of
from ngjit.explain.report import Report
from ngjit.export.c_source import c_source
from ngjit.export.header import header
from ngjit.export.interface import Export
from ngjit.export.object_file import object_file
from ngjit.export.tracing import trace_for_export
from ngjit.frontend.recording.history import History
from ngjit.ir.context import ir_session
from ngjit.options import Options
from ngjit.passes.pipeline import run_pipeline
from ngjit.rules import trace_call
from ngjit.runtime import codegen
from ngjit.runtime.threads import get_num_threads
from ngjit.target import Target, current_target


class Lowered:
    """A function compiled for the shapes, dtypes and layouts of some arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        options: Options,
        history: History,
    ) -> None:
        self._function, self._args, self._kwargs = function, args, kwargs
        self._options, self._target = options, current_target()
        with ir_session():
            started = time.perf_counter()
            traced = trace_call(function, args, kwargs, history)
            tracing_seconds = time.perf_counter() - started
            self._outline = outline_of(traced)
            self._compilation = run_pipeline(traced.module, options, self._target, keep_ir=True)
        self._compilation.seconds["traced"] += tracing_seconds

    @property
    def stages(self) -> list[str]:
        """The stage `traced`, and then the name of each pass that ran, in order."""
        return list(self._compilation.seconds)

    def ir(self, stage: str) -> str:
        """The MLIR that a stage leaves behind."""
        name = FORMER_STAGES.get(stage, stage)
        if name not in self._compilation.stages:
            raise ValueError(f"There is no stage {stage!r}; there are {', '.join(self.stages)}")
        return self._compilation.stages[name]

    def llvm_ir(self) -> str:
        """LLVM IR, after LLVM's own optimisations."""
        return codegen.optimised_ir(*self._for_codegen)

    def assembly(self) -> str:
        return codegen.assembly(*self._for_codegen)

    def object_code(self) -> bytes:
        """The JIT's code, as one object file. It calls ngjit's runtime: see `export_object`."""
        return self._timed_object_code[0]

    def explain(self) -> Report:
        """A printable report of the kernels, scratch, host calls and compile time."""
        seconds = self._compilation.seconds | {"machine code": self._timed_object_code[1]}
        program = self._name, self._outline, self._compilation
        return Report(Facts(*program, self._target, get_num_threads(), seconds))

    def export_object(self, path: str | os.PathLike[str]) -> None:
        """Write a position-independent object file, and a C header beside it."""
        self._export(Path(path), object_file)

    def export_c(self, path: str | os.PathLike[str]) -> None:
        """Write portable C99, and a header beside it. This needs the extra `ngjit[emitc]`."""
        self._export(Path(path), lambda *inputs: c_source(*inputs).encode())

    def _export(self, path: Path, generate: Callable[[Export, Options, Target], bytes]) -> None:
        if path.suffix.lower() == ".h":
            raise ValueError(f"{path} would be overwritten by its own header; give another suffix")
        header_path = path.with_suffix(".h")
        with safe_interrupts(), ir_session():
            call = self._name, self._function, self._args, self._kwargs
            export = trace_for_export(*call, bool(self._options.dynamic))
            contents = generate(export, self._options, self._target)
        path.write_bytes(contents)
        header_path.write_text(header(export.interface))

    def __repr__(self) -> str:
        return f"<lowered {self._name} for {self._target.cpu}>"

    @property
    def _name(self) -> str:
        function = self._function
        while not hasattr(function, "__name__") and isinstance(function, functools.partial):
            function = function.func
        return str(getattr(function, "__name__", type(function).__name__))

    @property
    def _for_codegen(self) -> tuple[Any, ...]:
        done = self._compilation
        return done.llvm_ir, self._target, self._options.opt_level, done.has_scalar_loops

    @functools.cached_property
    def _timed_object_code(self) -> tuple[bytes, float]:
        started = time.perf_counter()
        return codegen.object_code(*self._for_codegen), time.perf_counter() - started
