"""The decorator, and what happens when a call finds no program: trace, compile, remember, run."""

from __future__ import annotations

import functools
import inspect
import logging
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from types import MethodType, TracebackType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    Self,
    TypeVar,
    overload,
)

import numpy as np

from ngjit.abi import Executable
from ngjit.errors import UnsupportedError, is_library_file, user_line
from ngjit.ir.context import compile_lock, ir_session
from ngjit.options import Options, flag_variable
from ngjit.passes.pipeline import run_pipeline
from ngjit.rules import trace_call
from ngjit.runtime import codegen, disk_cache
from ngjit.runtime.library import Runtime, load_runtime, release_kept_blocks
from ngjit.runtime.program import Program, ProgramCache, load_program
from ngjit.runtime.reasons import Reason, describe
from ngjit.signature import Compiled
from ngjit.target import current_target
from ngjit.trace import calls
from ngjit.trace.graph import is_tracing
from ngjit.trace.history import History

if TYPE_CHECKING:
    from ngjit.lowered import Lowered

Parameters = ParamSpec("Parameters")
Rest = ParamSpec("Rest")
Result = TypeVar("Result")
Arguments = tuple[Any, ...]

MAX_PROGRAMS = 128  # for each function; a call that fits none has tried them all in microseconds
RECOMPILATIONS_BEFORE_WARNING = 32  # seconds of compiling, and more variants than are usual
MAX_ATTEMPTS = 3  # another thread may change a global between tracing and running
# What rules raise on NumPy's behalf. Anything else from our frames is a bug, and shows them.
_USERS_ERRORS = (UnsupportedError, ValueError, TypeError, IndexError, ArithmeticError)

logger = logging.getLogger("ngjit")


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
            self.drop_workspace()
            self.hits[0] = self.misses = self.disk_hits = 0
            self.history = History()
            self._changes: Counter[str] = Counter()
            self._has_warned_of_changes = False
            self._unsupported_calls: set[Hashable] = set()

    def miss(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_tracing():
            return calls.call(self.function, *args, **kwargs)
        if self._unsupported_calls and _kind_of_call(args, kwargs) in self._unsupported_calls:
            return self.function(*args, **kwargs)
        runtime = load_runtime(self.options.cache)
        for _ in range(MAX_ATTEMPTS):
            try:
                program = self._find_or_compile(runtime, args, kwargs)
            except Exception as error:
                if not (isinstance(error, UnsupportedError) and self.options.fallback):
                    error.__traceback__ = _users_frames(error)
                    raise
                self._fall_back(error, args, kwargs)
                break
            result = self.runner(runtime)(program, *args, **kwargs)
            if result is not self:
                return result
        else:
            reason = self._why_not(runtime, program, args, kwargs) or "an input"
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
        with compile_lock:
            for program in self.programs[:]:  # another thread may have compiled it meanwhile
                if self.failing_check(runtime, program, args, kwargs) is None:
                    self.hits[0] += 1
                    return program
            reason = self.programs and self._why_not(runtime, self.programs[0], args, kwargs)
            if reason:
                self._note_recompilation(reason)
            else:
                logger.info("compiling %s", self.name)
            program = self._compile(runtime, args, kwargs)
            self.misses += 1
            self.programs.insert(0, program)
            if len(self.programs) > MAX_PROGRAMS:
                del self.programs[MAX_PROGRAMS:]
                self.drop_workspace()  # it may be as large as it is for the evicted program
            return program

    def _compile(self, runtime: Runtime, args: Arguments, kwargs: dict[str, Any]) -> Program:
        options, target = self.options, current_target()
        codegen.require_runnable(target)
        with ir_session():
            traced = trace_call(self.function, args, kwargs, self.history)
            key, executable = "", None
            if options.cache and not flag_variable("NGJIT_PRINT_IR"):
                key = disk_cache.key_of(_text_of(traced.module), repr(options), repr(target))
                executable = disk_cache.load(key)
            if executable:
                self.disk_hits += 1
            else:
                lowered = run_pipeline(traced.module, options, target)
                code = codegen.object_code(
                    lowered.llvm_ir, target, options.opt_level, lowered.has_scalar_loops
                )
                executable = Executable(code, lowered.needs)
                if key:
                    disk_cache.store(key, executable)
            return load_program(executable, traced.signature, runtime)

    def _why_not(
        self, runtime: Runtime, program: Program, args: Arguments, kwargs: dict[str, Any]
    ) -> Reason | None:
        check = self.failing_check(runtime, program, args, kwargs)
        return None if check is None else describe(check, (*args, *kwargs.values()))

    def _note_recompilation(self, reason: Reason) -> None:
        logger.info("compiling %s again: %s", self.name, reason)
        if self._has_warned_of_changes:
            return
        self._changes[reason.subject] += 1
        if self._changes[reason.subject] >= RECOMPILATIONS_BEFORE_WARNING:
            self._has_warned_of_changes = True
            _warn(
                f"{self.name} has been compiled {self.misses} times because {reason.subject} keeps "
                f"changing (now {reason}). Each shape, dtype and layout is compiled separately: "
                "pad arrays to a few sizes, or slice them inside the function."
            )

    def _fall_back(self, error: UnsupportedError, args: Arguments, kwargs: dict[str, Any]) -> None:
        with compile_lock:
            is_first = not self._unsupported_calls
            if len(self._unsupported_calls) >= MAX_PROGRAMS:
                self._unsupported_calls.pop()
            self._unsupported_calls.add(_kind_of_call(args, kwargs))
        logger.info("running %s as plain NumPy: %s", self.name, error.reason)
        if is_first:
            place = f" ({error.where.file}, line {error.where.line})" if error.where else ""
            _warn(f"{self.name} runs as plain NumPy: {error.reason}{place}")


def _text_of(module: Any) -> str:
    """The module without its locations, so that moving a function recompiles nothing."""
    return str(module.operation.get_asm(print_generic_op_form=True, assume_verified=True))


def _kind_of_call(args: Arguments, kwargs: dict[str, Any]) -> Hashable:
    """Calls of one kind are taken to be unsupported alike, which at worst runs one as NumPy."""

    def kind(value: object) -> Hashable:
        if isinstance(value, np.ndarray):
            return type(value), value.dtype, value.ndim
        return value if type(value) in (str, bool) else type(value)

    return *map(kind, args), *((name, kind(value)) for name, value in kwargs.items())


def _warn(message: str) -> None:
    file, line = user_line() or (__file__, 0)
    warnings.warn_explicit(message, RuntimeWarning, file, line)


def _users_frames(error: Exception) -> TracebackType | None:
    """The traceback without ngjit's and NumPy's frames, unless someone is debugging those."""
    entries = []
    entry = error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    users = [each for each in entries if not is_library_file(each.tb_frame.f_code.co_filename)]
    is_users = isinstance(error, _USERS_ERRORS) or entries[-1] in users
    if not is_users or logger.isEnabledFor(logging.DEBUG):
        return error.__traceback__
    for each in reversed(users):
        entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return entry


class Dispatcher(Compiled, Generic[Parameters, Result]):
    """A function under `@ngjit`."""

    # With `__call__` in a slot, CPython goes from the call to native code with no Python frame.
    __slots__ = ("__call__", "_specialisations")
    __call__: Callable[Parameters, Result]
    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[Parameters, Result], options: Options) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self._specialisations = Specialisations(function, options)
        self.__call__ = function if flag_variable("NGJIT_DISABLE") else self._first_call

    def _first_call(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        cache = self._specialisations
        self.__call__ = cache.entry(load_runtime(cache.options.cache))
        return self.__call__(*args, **kwargs)

    def cache_info(self) -> CacheInfo:
        """Calls that found a program, those that made one, how many of these came from disk."""
        cache = self._specialisations
        return CacheInfo(int(cache.hits[0]), cache.misses, cache.disk_hits, len(cache.programs))

    def cache_clear(self) -> None:
        """Forget the programs in memory, with their scratch and the counts. The disk is kept."""
        self._specialisations.clear()
        release_kept_blocks()

    def lower(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Lowered:
        """Compile for these arguments and run nothing."""
        from ngjit.lowered import Lowered

        cache = self._specialisations
        return Lowered(self.py_func, args, kwargs, cache.options, cache.history)

    def explain(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        """A printable report of the kernels, host calls and scratch for these arguments."""
        return self.lower(*args, **kwargs).explain()

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: Dispatcher[Concatenate[Any, Rest], Result],
        instance: object,
        owner: type | None = None,
    ) -> Dispatcher[Rest, Result]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where importing finds this very object, or else as its function and options."""
        found: object = sys.modules.get(self.__module__)
        name = vars(self).get("__qualname__", "")
        for part in name.split("."):
            found = inspect.getattr_static(found, part, None)
            found = found.__func__ if isinstance(found, staticmethod | classmethod) else found
        if found is self:
            return name
        return Dispatcher, (self.py_func, self._specialisations.options)

    def __repr__(self) -> str:
        return f"<ngjit function {self._specialisations.name}>"


@overload
def ngjit(
    function: Callable[Parameters, Result], /, **options: bool | int | None
) -> Dispatcher[Parameters, Result]: ...
@overload
def ngjit(
    **options: bool | int | None,
) -> Callable[[Callable[Parameters, Result]], Dispatcher[Parameters, Result]]: ...
def ngjit(*functions: Any, **options: bool | int | None) -> Any:
    """Compile a NumPy function at its first call with each shape, dtype and layout.

    Write `@ngjit`, `@ngjit(option=...)` or `ngjit(function, option=...)`. The options are
    `parallel`, `fastmath`, `cache`, `fallback`, `opt_level`, `fuse`, `inplace`, `tile`,
    `tile_cache_level` and `tile_cache_size`.
    """
    checked = Options.from_keywords(options)
    if len(functions) > 1:
        raise TypeError("ngjit takes one function; give options by keyword")

    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if isinstance(function, str | list | tuple) or type(function).__module__.startswith(
            "numba.core.typing"
        ):
            raise TypeError(
                "ngjit takes no signature: it compiles for the arguments of each call, "
                "so write @ngjit alone"
            )
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"ngjit compiles functions, not {function!r}")
        return Dispatcher(function.py_func if isinstance(function, Compiled) else function, checked)

    return decorate(functions[0]) if functions else decorate
