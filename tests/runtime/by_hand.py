"""Programs written with the runtime's own builder, so that it is tested without the compiler."""

import functools

import numpy as np

from ngjit.contract import abi
from ngjit.contract import signature as sig
from ngjit.runtime import codegen
from ngjit.runtime.library import load_runtime
from ngjit.runtime.native.builder import INT, CFunction, Module, Native
from ngjit.runtime.program import ProgramCache, load_program
from ngjit.target import named_target

parallel = CFunction(abi.PARALLEL_SYMBOL, INT)
poll = CFunction(abi.POLL_SYMBOL, INT)
host = CFunction(abi.HOST_SYMBOL, INT)
reserve = CFunction(abi.RESERVE_SYMBOL)

MISSED = "missed"
X, Y = sig.Argument(0, "x"), sig.Argument(1, "y")
NOTHING = sig.Constant(None)


class Cache(ProgramCache):
    def miss(self, /, *args, **kwargs):
        return MISSED


def idle(frame, scratch, words):
    return 0


@functools.cache
def object_code(body):
    target = named_target("host")
    module = Module([Native(abi.PROGRAM_SYMBOL, 3, body)], target.triple)
    return codegen.object_code(str(module), target, 0, False)


def program(body=idle, arity=1, guards=(), parameters=(), result=NOTHING, keywords=(), **rest):
    effects = {name: tuple(rest.pop(name, ())) for name in ("failures", "host_calls")}
    effects["on_failure"] = rest.pop("on_failure", None)
    signature = sig.Signature(arity, keywords, tuple(guards), tuple(parameters), result, **effects)
    executable = abi.Executable((object_code(body),), abi.Needs(**rest))
    return load_program(executable, signature, load_runtime(True))


def entry_of(*programs):
    """A callable whose `__self__` is its cache, and which gives MISSED when nothing fits."""
    cache = Cache()
    cache.programs.extend(programs)
    return cache.entry(load_runtime(True))


def function(*args, **kwargs):
    return entry_of(program(*args, **kwargs))


def is_array(source, array, writeable=None):
    layout = array.dtype, array.shape, array.strides
    return sig.IsArray(source, type(array), *layout, array.flags.aligned, writeable)


def new_words(count):
    return sig.NewArray(np.dtype(np.int64), (count,), (8,))
