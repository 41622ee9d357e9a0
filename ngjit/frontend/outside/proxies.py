"""Stand-ins through which operators and code that was not rewritten still reach the hooks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ngjit.frontend.recording.graph import current_graph, escaped_error, is_tracing

# Python finds these on a proxy's own class, or has no business with them once an object exists.
_NOT_FORWARDED = frozenset(
    f"__{name}__"
    for name in (
        *("new", "init", "del", "class", "init_subclass", "subclasshook", "class_getitem"),
        *("getattribute", "getattr", "setattr", "delattr", "post_init", "doc", "module"),
        *("annotate", "annotate_func"),
    )
)


class Forwarding(NamedTuple):
    """Where a proxy sends what is done to it while a function is traced."""

    read_attribute: Callable[..., Any]
    write_attribute: Callable[..., None]
    delete_attribute: Callable[..., None]
    call_special: Callable[..., Any]


def _forwarding() -> Forwarding:
    return current_graph().part(Forwarding)


class Proxy:
    """Answers `isinstance` as the real object does, and forwards everything else."""

    __slots__ = ("__weakref__", "_real")

    def __init__(self, real: Any) -> None:
        object.__setattr__(self, "_real", real)

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return type(real_of(self))
        if not is_tracing():
            return getattr(_after_tracing(self), name)
        return _forwarding().read_attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        _forwarding().write_attribute(self, name, value)

    def __delattr__(self, name: str) -> None:
        _forwarding().delete_attribute(self, name)


class Instance(Proxy):
    """What the traced code holds in place of an instance of one of the user's classes."""

    __slots__ = ()


class Foreign(Proxy):
    """What the traced code holds in place of an outside object whose state no guard can know."""

    __slots__ = ()


class Exposed(Proxy):
    """A callable, module or outside object, as lent to code that was not rewritten."""

    __slots__ = ()


def real_of(value: Any) -> Any:
    return object.__getattribute__(value, "_real") if issubclass(type(value), Proxy) else value


def unexposed(value: Any) -> Any:
    return real_of(value) if issubclass(type(value), Exposed) else value


def _after_tracing(proxy: Proxy) -> Any:
    if issubclass(type(proxy), Instance):  # it stood for whichever instance each call would bring
        raise escaped_error()
    return real_of(proxy)


def special_methods(class_: type) -> dict[str, Any]:
    """The methods, such as `__add__`, that Python looks up on the class; None where disabled."""
    return {
        name: member
        for base in reversed(class_.__mro__)
        for name, member in vars(base).items()
        if name.startswith("__") and name.endswith("__") and name not in _NOT_FORWARDED
        if member is None or callable(member) or name == "__call__"  # a dispatcher has it in a slot
    }


def _forwarder(name: str) -> Callable[..., Any]:
    def forward(proxy: Proxy, /, *args: Any, **kwargs: Any) -> Any:
        if not is_tracing() and name == "__exit__" and issubclass(type(proxy), Foreign):
            return False  # a trace entered only the stand-in, and was abandoned
        if not is_tracing():
            return getattr(type(real_of(proxy)), name)(_after_tracing(proxy), *args, **kwargs)
        return _forwarding().call_special(proxy, name, *args, **kwargs)

    return forward


@functools.lru_cache(maxsize=256)
def _proxy_class(kind: type, class_: type) -> type:
    members: dict[str, Any] = {
        name: None if member is None else _forwarder(name)
        for name, member in special_methods(class_).items()
    }
    if hasattr(class_, "__dataclass_fields__"):
        members["__dataclass_fields__"] = class_.__dataclass_fields__
    return type(class_.__name__, (kind,), members | {"__slots__": (), "__module__": __name__})


def proxy_for(real: Any, kind: type[Proxy]) -> Any:
    return _proxy_class(kind, type(real))(real)  # type: ignore[arg-type]
