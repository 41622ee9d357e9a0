"""The decorator, and the object that it makes of a function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ngjit.api import pickling
from ngjit.api.interrupts import safe_interrupts
from ngjit.api.specialisations import CacheInfo, Specialisations, runtime_for
from ngjit.api.tracebacks import shorten_traceback
from ngjit.contract.signature import Compiled
from ngjit.options import Options, flag_variable
from ngjit.runtime.library import release_kept_blocks

if TYPE_CHECKING:
    from ngjit.api.lowered import Lowered
    from ngjit.explain.profile import Profile
    from ngjit.explain.report import Report

Parameters = ParamSpec("Parameters")
Rest = ParamSpec("Rest")
Result = TypeVar("Result")


class _Annotations:
    """The `__annotations__` of a dispatcher are its function's."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return getattr(getattr(instance, "py_func", None), "__annotations__", {})


class Dispatcher(Compiled, Generic[Parameters, Result]):
    """A function under `@ngjit`."""

    # With `__call__` in a slot, CPython goes from the call to native code with no Python frame.
    __slots__ = ("__call__", "_specialisations")

    if TYPE_CHECKING:
        __name__: str
        __qualname__: str

        def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result: ...

    else:
        # From Python 3.14 they are computed when first read, so `update_wrapper` leaves them out.
        __annotations__ = _Annotations()

    def __init__(self, function: Callable[Parameters, Result], options: Options) -> None:
        functools.update_wrapper(self, function)
        self.py_func: Callable[Parameters, Result] = function
        entry = function
        self._specialisations = Specialisations(function, options)
        if not flag_variable("NGJIT_DISABLE"):
            entry = self._specialisations.entry(runtime_for(options))
        self.__call__ = entry  # type: ignore[method-assign]

    def cache_info(self) -> CacheInfo:
        """Calls that found a program, those that made one, and how many of these read the disk."""
        return self._specialisations.info()

    def cache_clear(self) -> None:
        """Forget the programs in memory, with their scratch and the counts. The disk is kept."""
        self._specialisations.clear()
        release_kept_blocks()

    def lower(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Lowered:
        """Compile for these arguments and run nothing."""
        from ngjit.api.lowered import Lowered

        cache = self._specialisations
        try:
            with safe_interrupts():
                return Lowered(self.py_func, args, kwargs, cache.options, cache.history)
        except Exception as error:
            shorten_traceback(error)
            raise

    def explain(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Report:
        """A printable report of the kernels, host calls and scratch for these arguments."""
        return self.lower(*args, **kwargs).explain()

    def profile(self, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Profile:
        """Run one call, with its effects, and give a printable report of where its time went."""
        from ngjit.api.profiling import profile

        return profile(self._specialisations, args, kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: Dispatcher[Concatenate[Any, Rest], Result],
        instance: object,
        owner: type | None = None,
    ) -> Dispatcher[Rest, Result]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else BoundDispatcher(self, instance)

    def __repr__(self) -> str:
        return f"<ngjit function {self._specialisations.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        is_named = pickling.imported(self.__module__, self._specialisations.name) is self
        function = self._twin if is_named else self.py_func
        return _unpickle, (function, self._specialisations.options, pickling.sources_of(function))

    @functools.cached_property
    def _twin(self) -> Callable[..., Any]:
        return pickling.twin_of(self.py_func)


def _unpickle(function: Any, options: Options, sources: pickling.Sources) -> Any:
    pickling.restore_sources(function, sources)
    return pickling.dispatcher_named_by(function) or Dispatcher(function, options)


class BoundDispatcher(functools.partial[Any]):
    """A decorated method of one object. Being a partial, it too is called with no Python frame."""

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__.lower(self.__self__, *args, **kwargs)

    def explain(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.lower(*args, **kwargs).explain()

    def profile(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__.profile(self.__self__, *args, **kwargs)

    @property
    def __func__(self) -> Any:
        return self.func

    @property
    def __self__(self) -> object:
        return self.args[0]

    @property
    def py_func(self) -> Callable[..., Any]:
        return MethodType(self.__func__.py_func, self.__self__)

    __wrapped__ = py_func
    __doc__ = property(lambda self: self.func.__doc__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BoundDispatcher):
            return NotImplemented
        return self.func is other.func and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.func, id(self.__self__)))


def _is_numba_signature(candidate: object) -> bool:
    return type(candidate).__module__.startswith(("numba.core.typing", "numba.core.types"))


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
    `parallel`, `fastmath`, `cache`, `fallback`, `dynamic`, `opt_level`, `fuse`, `inplace`, `tile`,
    `tile_cache_level` and `tile_cache_size`.
    """
    checked = Options.from_keywords(options)
    if len(functions) > 1:
        raise TypeError("ngjit takes one function; give options by keyword")

    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if isinstance(function, str | list | tuple) or _is_numba_signature(function):
            raise TypeError(
                "ngjit takes no signature: it compiles for the arguments of each call, "
                "so write @ngjit alone"
            )
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"ngjit compiles functions, not {function!r}")
        return Dispatcher(function.py_func if isinstance(function, Compiled) else function, checked)

    return decorate(functions[0]) if functions else decorate
