"""`getattr` and `setattr` while tracing: outside reads are guarded, outside writes are noted."""

from __future__ import annotations

import enum
import functools
import operator
import sys
import types
from typing import Any, NoReturn

import numpy as np

from ngjit.contract.signature import Absent, Attribute, HasKeys, Is, Item
from ngjit.errors import UnsupportedError
from ngjit.frontend.calls import dispatch, foreign, libraries
from ngjit.frontend.outside.inputs import Reader, current_inputs, held
from ngjit.frontend.outside.places import MISSING, Place, global_place
from ngjit.frontend.outside.provenance import is_record, is_user_class, is_user_function, package_of
from ngjit.frontend.outside.proxies import Instance, real_of, unexposed
from ngjit.frontend.recording.registry import FUNCTIONS, NO_RULE, SET_SHAPE
from ngjit.frontend.values.container import Container, HeldInstance
from ngjit.frontend.values.traced import Traced
from ngjit.frontend.values.variant import Variant, on_each_outer_arm

_UNCHANGING_PACKAGES = ("numpy", "math", "cmath", "operator", "builtins", "scipy", "ngjit")
_SETTABLE = ("real", "imag", "flat", "shape", "strides", "dtype")  # of an array's attributes


def definition(classes: tuple[type, ...], name: str) -> tuple[Any, Any]:
    """The first of the classes that defines the name, and what it defines; or MISSING twice."""
    found = ((base, vars(base)[name]) for base in classes if name in vars(base))
    return next(found, (MISSING, MISSING))


def _written_in_class(class_: type, name: str) -> Place | None:
    """The noted write, if there is one, that `class_.name` would find."""
    for base in class_.__mro__:
        place = Place(base, held(base), name)
        if place.is_written or name in vars(base):
            return place if place.is_written else None
    return None


def class_attribute(class_: type, name: str, reader: Reader | None = None) -> Any:
    """`getattr(class_, name)`, or MISSING."""
    if written := _written_in_class(class_, name):
        return written.read()
    if not is_user_class(class_) or name in ("__dict__", "__mro__", "__bases__"):
        return getattr(class_, name, MISSING)
    return Place(class_, held(class_), name).read(reader)


def _place(owner: Any, name: str) -> Place | None:
    """Where the attribute is, if it belongs to the outside world and may change."""
    if isinstance(owner, types.ModuleType):
        return global_place(vars(owner), name)
    if isinstance(owner, type | enum.Enum):
        return Place(owner, held(owner), name)
    known = current_inputs().origin(owner)
    if known and libraries.is_foreign(owner):
        return Place(known.real, known.source, name)
    if known is None or (known.stand_in is not known.real and not isinstance(owner, Instance)):
        return None  # made by this trace, or a copy
    return Place(known.real, known.source, name)


def get_attribute(owner: Any, name: str, reader: Reader | None = None) -> Any:
    owner = unexposed(owner)
    if type(owner) is Variant:
        return on_each_outer_arm(get_attribute, owner, name)
    if isinstance(owner, HeldInstance):
        return owner.read_(name)
    if isinstance(owner, Traced | Container):
        return _traced_attribute(owner, name)
    if isinstance(owner, super):
        value = _inherited_attribute(owner, name)
    elif isinstance(owner, type):
        value = class_attribute(owner, name, reader)
    elif isinstance(owner, types.ModuleType):
        value = _module_attribute(owner, name, reader)
    elif (
        isinstance(owner, enum.Enum) and name in ("name", "value") and name not in vars(type(owner))
    ):
        value = _instance_attribute(owner, f"_{name}_", reader)  # which takes no Python call
    else:
        value = _instance_attribute(owner, name, reader)
    if value is MISSING:
        subject = getattr(real_of(owner), "__name__", None)
        subject = repr(subject) if subject else f"{type(owner).__name__!r} object"
        raise AttributeError(f"{subject} has no attribute {name!r}")
    return value


class _Modules:
    """`sys.modules`, which packages ask about others. A copy would go stale at every import."""

    def get(self, name: str, default: Any = None) -> Any:
        module = Place(sys.modules, held(sys.modules, "sys.modules"), name).read()
        return default if module is MISSING else module

    def __contains__(self, name: str) -> bool:
        return self.get(name, MISSING) is not MISSING

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def __iter__(self) -> NoReturn:
        raise UnsupportedError(
            "A loop over sys.modules cannot be compiled.", "Look the module up by its name."
        )


def _module_attribute(module: types.ModuleType, name: str, reader: Reader | None) -> Any:
    place = global_place(vars(module), name)
    if place.is_written:
        return place.read()
    if module is sys and name == "modules" and current_inputs().graph.followed_packages:
        return _Modules()
    if package_of(module) in _UNCHANGING_PACKAGES or hasattr(types.ModuleType, name):
        return getattr(module, name, MISSING)
    # The module's `__getattr__` may serve what is not among its globals.
    return (place if name in vars(module) else Place(module, held(module), name)).read(reader)


def _traced_attribute(value: Traced | Container, name: str) -> Any:
    if not hasattr(value.real_type, name):  # a Python float has no dtype, though its stand-in does
        raise AttributeError(f"{value.real_type.__name__!r} object has no attribute {name!r}")
    if name == "flags":
        current_inputs().arrays.flags_matter = True
    return getattr(value, name)


def _inherited_attribute(parent: Any, name: str) -> Any:
    classes = parent.__self_class__.__mro__
    base, member = definition(classes[classes.index(parent.__thisclass__) + 1 :], name)
    if isinstance(member, types.FunctionType | property) and not isinstance(parent.__self__, type):
        return bind(base, name, member, parent.__self__)
    return getattr(parent, name)


def bind(class_: type, name: str, member: Any, instance: Any) -> Any:
    if is_user_class(class_):
        current_inputs().guard(Is(Attribute(held(class_), name), member))
    if isinstance(member, property):
        return dispatch.call(member.fget, instance)
    return types.MethodType(member, instance)


def _instance_attribute(instance: Any, name: str, reader: Reader | None) -> Any:
    real, place = real_of(instance), _place(instance, name)
    class_ = type(real)
    _, member = definition(class_.__mro__, name)
    is_followed = issubclass(type(instance), Instance)
    if isinstance(member, property) and (is_followed or is_user_function(member.fget)):
        return bind(class_, name, member, instance)
    is_own = name in getattr(real, "__dict__", ()) or bool(place and place.is_written)
    if not is_own and is_user_class(class_) and (written := _written_in_class(class_, name)):
        _keep_unhidden(place)
        return written.read()
    if foreign.is_random_state(real, name):
        return foreign.read_now(instance, name)
    if place is None:
        return getattr(real, name) if is_own else _shared_attribute(instance, name, member, reader)
    if is_followed and name == "__dict__":
        return types.MappingProxyType(_state(place))
    if is_followed and name == "__reduce_ex__":  # for the `copy` module
        return lambda protocol: (_instance_with, (class_, _state(place)))
    if not is_own and callable(member) and not is_record(class_):
        _keep_unhidden(place)
        if is_user_function(member):
            return bind(class_, name, member, instance)
        return getattr(real, name)
    if libraries.is_foreign(instance) and foreign.needs_host_call(real, name):
        return foreign.read_now(instance, name)
    return place.read(reader)


def _keep_unhidden(place: Place | None) -> None:
    """The attribute was found in the class, and the instance must not come to have its own."""
    if place and hasattr(place.owner, "__dict__"):
        own = Item(Attribute(place.owner_source, "__dict__"), place.name)
        current_inputs().guard(Absent(own))


def _shared_attribute(instance: Any, name: str, member: Any, reader: Reader | None) -> Any:
    """What an instance that this trace made gets from its class, which is outside."""
    real = real_of(instance)
    class_ = type(real)
    if not is_user_class(class_):
        return getattr(real, name, MISSING)
    if isinstance(member, types.FunctionType):
        return bind(class_, name, member, instance)
    if isinstance(member, functools.cached_property):
        vars(real)[name] = dispatch.call(member.func, instance)
    elif member is MISSING and is_user_function(fallback := getattr(class_, "__getattr__", None)):
        return dispatch.call(fallback, instance, name)
    elif member is not MISSING and not hasattr(member, "__get__"):
        return class_attribute(class_, name, reader)
    return getattr(real, name, MISSING)


def _state(near: Place) -> dict[str, Any]:
    """Every attribute of the outside instance that owns this place."""
    inputs, real, source = current_inputs(), near.owner, near.owner_source
    names = list(getattr(real, "__dict__", ()))
    if hasattr(real, "__dict__"):
        inputs.guard(HasKeys(Attribute(source, "__dict__"), tuple(names)))
    members = (each for base in type(real).__mro__ for each in vars(base).items())
    names += [name for name, each in members if _is_slot(name, each)]
    names += [place.name for place, _ in inputs.writes.values() if place.owner is real]
    values = {name: Place(real, source, name).read() for name in names}
    return {name: value for name, value in values.items() if value is not MISSING}


def _instance_with(class_: type, state: dict[str, Any]) -> Any:
    instance: Any = object.__new__(class_)
    for name, value in state.items():
        object.__setattr__(instance, name, value)
    return instance


def _is_slot(name: str, member: Any) -> bool:
    return isinstance(member, types.MemberDescriptorType) and name != "__dict__"


def set_attribute(owner: Any, name: str, value: Any) -> None:
    """`setattr`; with MISSING for the value, `delattr`."""
    owner, operands = unexposed(owner), () if value is MISSING else (value,)
    if type(owner) is Variant:
        on_each_outer_arm(lambda arm, _: set_attribute(arm, name, value), owner, [value])
        return
    if isinstance(owner, HeldInstance):
        owner.write_(name, value)
        return
    if isinstance(owner, Traced):
        _set_traced_attribute(owner, name, value)
        return
    class_ = type(real_of(owner))
    _, custom = definition(class_.__mro__, "__setattr__" if operands else "__delattr__")
    is_foreign = libraries.is_foreign(owner)
    _, member = definition(class_.__mro__, name)
    accessors = (custom, getattr(member, "fset", None))
    if is_foreign and any(
        type(x) is types.FunctionType and not is_user_function(x) for x in accessors
    ):
        foreign.note_change(owner)
        store_attribute(owner, name, value)
    elif isinstance(custom, types.FunctionType):
        dispatch.call(custom, owner, name, *operands)
    else:
        store_attribute(owner, name, value)


def store_attribute(owner: Any, name: str, value: Any = MISSING) -> None:
    """`object.__setattr__`, or without a value `object.__delattr__`."""
    if isinstance(owner, HeldInstance):
        owner.write_(name, value)
        return
    real, place = real_of(owner), _place(owner, name)
    operands = () if value is MISSING else (value,)
    _, member = definition(type(real).__mro__, name)
    if place and place.holds(value) and not isinstance(member, property):
        return  # as after `self.total += x`, which wrote to the array
    if foreign.is_changing(real) or foreign.is_random_state(real, name):
        FUNCTIONS[NO_RULE](setattr if operands else delattr, owner, name, *operands)
    elif isinstance(member, property):
        accessor = member.fset if operands else member.fdel
        if accessor is None:
            raise AttributeError(f"property {name!r} of {type(real).__name__!r} cannot be changed")
        dispatch.call(accessor, owner, *operands)
    elif place is None:
        plain = real if is_record(type(real)) or isinstance(real, BaseException) else None
        setters = (setattr, delattr) if plain is None else (object.__setattr__, object.__delattr__)
        setters[not operands](real, name, *operands)
    elif is_user_function(getattr(type(member), "__set__", None)):
        raise UnsupportedError(
            f"Setting {name!r} goes through a descriptor of an outside object.",
            "Return the value, and set it outside the function.",
        )
    else:
        place.write(value)


def _set_traced_attribute(array: Any, name: str, value: Any) -> None:
    if name == "shape" and isinstance(array, np.ndarray) and value is not MISSING:
        FUNCTIONS[SET_SHAPE](array, value)
        return
    if not (isinstance(array, np.ndarray) and name in _SETTABLE):
        model = np.empty(0) if isinstance(array, np.ndarray) else array.real_type(0)
        setattr(model, name, None)  # which raises NumPy's own AttributeError
    if name not in ("real", "imag", "flat") or value is MISSING:
        raise UnsupportedError(
            f"Assigning to an array's .{name} is not supported.",
            "Make a new view instead, with reshape or view.",
        )
    operator.setitem(getattr(array, name), ..., value)
