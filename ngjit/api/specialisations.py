"""What happens when a call finds no program: trace, compile or read from disk, remember, run."""

from __future__ import annotations

import functools
import importlib
import itertools
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ngjit import error_state
from ngjit.api.interrupts import safe_interrupts
from ngjit.api.notices import Notices
from ngjit.api.tracebacks import shorten_traceback
from ngjit.collector import making_lasting_objects
from ngjit.contract.abi import Executable
from ngjit.errors import UnsupportedError
from ngjit.frontend.recording.graph import is_tracing
from ngjit.frontend.recording.history import History
from ngjit.ir.context import compile_lock, ir_session
from ngjit.options import Options, flag_variable
from ngjit.runtime import codegen, disk_cache
from ngjit.runtime.guards.reasons import Reason, describe, varying_sizes
from ngjit.runtime.library import Runtime, load_runtime
from ngjit.runtime.program import Program, ProgramCache, load_program
from ngjit.target import Target, current_target

if TYPE_CHECKING:
    from ngjit.frontend.tracer import TracedProgram

Arguments = tuple[Any, ...]

MAX_PROGRAMS = 128  # for each function; a call that fits none has tried them all in microseconds
MAX_ATTEMPTS = 3  # another thread may change a global between tracing and running
_RULES, _PASSES = "ngjit.rules", "ngjit.passes.pipeline"


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    disk_hits: int
    currsize: int


class Specialisations(ProgramCache):
    """A function's programs, and how to make another."""

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        super().__init__()
        self.function, self.options = function, options
        self.name = getattr(function, "__qualname__", None) or repr(function)
        self.clear()

    def clear(self) -> None:
        with compile_lock:
            self.programs.clear()
            self.hits[0] = self.misses = self.disk_hits = 0
            self.history = History(dynamic=self.options.dynamic, fallback=self.options.fallback)
            self._notices = Notices(self.name)
            self._unsupported_calls: set[Hashable] = set()

    def info(self) -> CacheInfo:
        return CacheInfo(int(self.hits[0]), self.misses, self.disk_hits, len(self.programs))

    def miss(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_tracing():
            from ngjit.frontend.calls import dispatch

            return dispatch.call(self.function, *args, **kwargs)
        if self._unsupported_calls and _kind_of_call(args, kwargs) in self._unsupported_calls:
            return self.function(*args, **kwargs)
        if not error_state.is_harmless():
            if not self.options.fallback:
                raise error_state.refusal()
            self._notices.falling_back(error_state.refusal())  # for this call, not for its kind
            return self.function(*args, **kwargs)
        runtime = runtime_for(self.options)
        last_attempt, attempts = MAX_ATTEMPTS - self.history.restarts, itertools.count()
        while next(attempts) < last_attempt + self.history.restarts:
            try:
                program = self._find_or_compile(runtime, args, kwargs)
            except Exception as error:
                if not (isinstance(error, UnsupportedError) and self.options.fallback):
                    shorten_traceback(error)
                    raise
                self._fall_back(error, args, kwargs)
                break
            result = self.runner(runtime)(program, *args, **kwargs)
            if result is not self:
                return result
        else:
            reason = self._why_not(runtime, args, kwargs) or "an input"
            unstable = UnsupportedError(
                f"{self.name} reads something that changes each time it is read: {reason}.",
                "Read it outside the compiled function and pass the value as an argument.",
            )
            if not self.options.fallback:
                raise unstable
            self._fall_back(unstable, args, kwargs)
        return self.function(*args, **kwargs)

    def _find_or_compile(
        self, runtime: Runtime, args: Arguments, kwargs: dict[str, Any]
    ) -> Program:
        with safe_interrupts() as interrupts, compile_lock:
            for program in self.programs[:]:  # another thread may have compiled it meanwhile
                if self.failing_check(runtime, program, args, kwargs) is None:
                    self.hits[0] += 1
                    return program
            with self._notices.compiling(self._why_not(runtime, args, kwargs), self.history):
                program = self._compile(runtime, args, kwargs)
            interrupts.require_none()
            self.misses += 1
            self._add(program)
            return program

    def _add(self, program: Program) -> None:
        """General programs stay last and in order, so that a call finds the one it found before."""
        exact = [each for each in self.programs if not each.signature.is_general]
        general = self.programs[len(exact) :]
        if program.signature.is_general:
            self._notices.generalised(varying_sizes(program.signature))
            general.append(program)
        else:
            exact.insert(0, program)
        if len(exact) + len(general) > MAX_PROGRAMS:  # the more numerous kind loses its oldest
            if len(general) > len(exact):
                del general[0]
            else:
                del exact[-1]
        self.programs[:] = exact + general

    def _compile(self, runtime: Runtime, args: Arguments, kwargs: dict[str, Any]) -> Program:
        target = current_target()
        codegen.require_runnable(target)
        with ir_session():
            traced = _loaded(_RULES).trace_call(self.function, args, kwargs, self.history)
            executable = self._executable(traced, target)
            self.history.note_layout(traced.layout)
            return load_program(executable, traced.signature, runtime)

    def _executable(self, traced: TracedProgram, target: Target) -> Executable:
        options, key = self.options, ""
        if options.cache and not flag_variable("NGJIT_PRINT_IR"):
            key = disk_cache.key_of(_text_of(traced.module), repr(options), repr(target))
            if stored := disk_cache.load(key):
                self.disk_hits += 1
                return stored
        executable = _translate(traced.module, options, target)
        if key and disk_cache.source_is_as_imported():
            disk_cache.store(key, executable)
        return executable

    def _why_not(self, runtime: Runtime, args: Arguments, kwargs: dict[str, Any]) -> Reason | None:
        """What keeps the call from the newest general program, or else the last one used."""
        general = [each for each in self.programs[-1:] if each.signature.is_general]
        for program in general or self.programs[:1]:
            if check := self.failing_check(runtime, program, args, kwargs):
                return describe(check, (*args, *kwargs.values()))
        return None

    def _fall_back(self, error: UnsupportedError, args: Arguments, kwargs: dict[str, Any]) -> None:
        with compile_lock:
            if len(self._unsupported_calls) >= MAX_PROGRAMS:
                self._unsupported_calls.pop()
            self._unsupported_calls.add(_kind_of_call(args, kwargs))
            self._notices.falling_back(error)


@functools.cache
def _loaded(name: str) -> ModuleType:
    """Only a call needs the rules, and only one that the disk cannot serve needs the passes."""
    with making_lasting_objects():
        return importlib.import_module(name)


def runtime_for(options: Options) -> Runtime:
    """Where the runtime must be compiled, so must the first program, so the compiler is loaded."""
    return load_runtime(options.cache, meanwhile=lambda: (_loaded(_RULES), _loaded(_PASSES)))


def _translate(module: Any, options: Options, target: Target) -> Executable:
    lowered = _loaded(_PASSES).run_pipeline(module, options, target)
    code = codegen.object_files(
        lowered.llvm_ir, target, options.opt_level, lowered.has_scalar_loops
    )
    return Executable(code, lowered.needs)


def _text_of(module: Any) -> str:
    """The module without its locations, so that moving a function recompiles nothing."""
    return str(module.operation.get_asm(print_generic_op_form=True, assume_verified=True))


def _kind_of_call(args: Arguments, kwargs: dict[str, Any]) -> Hashable:
    """Calls of one kind are taken to be unsupported alike, which at worst runs one as NumPy."""

    def kind(value: object) -> object:
        if isinstance(value, np.ndarray):
            return type(value), value.dtype, value.ndim
        return value if type(value) in (str, bool) else type(value)

    return *map(kind, args), *((name, kind(value)) for name, value in kwargs.items())
