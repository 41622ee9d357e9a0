"""The one list of what may run while a function is compiled. Nothing else is taken as constant."""

from __future__ import annotations

import inspect
import struct
import sys
import types
import zoneinfo
from collections.abc import Mapping
from typing import Any

import numpy as np

from ngjit.frontend.outside.effects import is_impure, is_listed, owner_of

NUMERIC_PACKAGES = ("numpy", "scipy", "math", "cmath", "ml_dtypes")

# Each entry is a package, a module, a class or a function. Its result depends on its arguments
# alone, and it changes nothing else. `effects.is_impure` has the last word.
_PURE = (
    *("builtins", "operator", "itertools", "functools", "collections", "array", "heapq", "bisect"),
    *("copy", "copyreg", "dataclasses", "enum", "types", "typing", "typing_extensions", "abc"),
    *("math", "cmath", "numbers", "fractions", "decimal", "statistics", "colorsys", "graphlib"),
    *("string", "re", "textwrap", "struct", "json", "unicodedata", "keyword", "reprlib", "fnmatch"),
    *("base64", "binascii", "codecs.encode", "codecs.decode", "zlib", "html", "queue"),
    *("hashlib", "difflib", "shlex", "ast", "urllib.parse", "datetime", "calendar", "zoneinfo"),
    *("inspect", "weakref", "argparse.Namespace", "pathlib.PurePath"),
    *(f"contextlib.{name}" for name in ("contextmanager", "_GeneratorContextManager", "suppress")),
    *(f"contextlib.{name}" for name in ("nullcontext", "closing", "ExitStack", "_BaseExitStack")),
    *("contextlib.ContextDecorator", "contextlib._GeneratorContextManagerBase", "ctypes.sizeof"),
    *(f"posixpath.{name}" for name in ("join", "split", "splitext", "basename", "dirname")),
    *("posixpath.normpath", "posix.fspath", "sys.intern", "sys.exc_info", "sys.exception"),
    *("sys.exit", "pickle.dumps", "pickle.loads", "numpy", "ml_dtypes", "einops"),
    *("ipaddress", "hmac", "stat", "getopt", "tomllib._parser.loads", "signal.Signals"),
    *("marshal.dumps", "marshal.loads", "csv.reader", "os._fscodec"),
    *(f"{name}.{verb}compress" for name in ("bz2", "lzma") for verb in ("", "de")),
    *("gzip.decompress", "ctypes.alignment", "traceback.format_exception_only"),
    *(f"ctypes.c_{sign}{name}" for sign in ("", "u") for name in ("byte", "short", "int", "long")),
    *("ctypes.c_float", "ctypes.c_double", "ctypes.c_bool", "email.utils.parseaddr"),
    *(f"scipy.{name}" for name in ("special", "linalg", "signal", "fft", "fftpack", "ndimage")),
    *(f"scipy.{name}" for name in ("constants", "interpolate", "integrate", "optimize", "sparse")),
    *("scipy.spatial", "scipy.stats._distn_infrastructure"),
    *(f"scipy.stats._{name}_distns" for name in ("continuous", "discrete")),
)
# These read or change a setting or a file, or draw random numbers without saying so.
_EXCEPTIONS = (
    *(f"numpy.{name}" for name in ("geterr", "geterrcall", "getbufsize", "get_printoptions")),
    *(f"numpy.{name}" for name in ("setbufsize", "printoptions", "info", "show_config")),
    *("numpy.show_runtime", "numpy.ctypeslib", "numpy.lib.format", "numpy.lib.npyio"),
    *("numpy.ndarray.tofile", "numpy.ndarray.dump", "numpy.matlib.rand", "numpy.matlib.randn"),
    *("scipy.fft._backend", "scipy.fft._pocketfft.helper", "scipy.special._ufuncs.errstate"),
    *("scipy.special._ufuncs.seterr", "scipy.special._ufuncs.geterr", "scipy.linalg.interpolative"),
    *("scipy.sparse._matrix_io", "scipy.sparse.linalg._eigen", "scipy.sparse.linalg._onenormest"),
    *("scipy.sparse.linalg._expm_multiply", "scipy.optimize._optimize.show_options"),
    *("json.load", "json.dump", "decimal.getcontext", "decimal.setcontext", "weakref.finalize"),
    *("inspect.stack", "statistics.NormalDist.samples", "builtins.exit", "builtins.quit"),
)
# These change nothing, but their answer may change.
_LOOK_UPS = (
    *("os.getenv", "os.get_exec_path", "posixpath", "genericpath", "platform", "sysconfig"),
    *("multiprocessing.context.BaseContext.cpu_count", "logging.getLogger", "decimal.getcontext"),
    *(f"sys.get{name}" for name in ("recursionlimit", "sizeof", "defaultencoding", "trace")),
    *(f"sys.get{name}" for name in ("switchinterval", "filesystemencoding", "profile")),
    *("sys.get_int_max_str_digits", "sys.is_finalizing", "gc.get_threshold", "codecs.lookup"),
    *("tracemalloc.is_tracing", "thread.get_native_id", "gettext.gettext", "gettext.ngettext"),
    *("locale.getpreferredencoding", "locale.format_string", "mimetypes.guess_type"),
    *("threading.current_thread", "threading.main_thread", "threading.active_count"),
    *("thread.get_ident", "contextvars.ContextVar.get", "gc.isenabled", "importlib.import_module"),
    *("importlib.util.find_spec", "importlib.metadata.version", "locale.getlocale"),
    *(f"pathlib.Path.{name}" for name in ("cwd", "home", "resolve", "absolute", "expanduser")),
    *(f"numpy.{name}" for name in ("geterr", "geterrcall", "getbufsize", "get_printoptions")),
    *("scipy.fft._pocketfft.helper.get_workers", "posix.cpu_count", "posix.getcwd"),
    *(f"datetime.datetime.{name}" for name in ("fromtimestamp", "timestamp", "astimezone")),
    *(f"numba.np.ufunc.parallel.get_{name}" for name in ("num_threads", "thread_id")),
    *("datetime.date.fromtimestamp", "functools.singledispatch.<locals>.dispatch"),
)
_IMMUTABLE = (
    *(object, type(...), type(NotImplemented), types.UnionType, types.GenericAlias, types.CodeType),
    *(np.finfo, np.iinfo, np.vectorize, np.busdaycalendar, struct.Struct, zoneinfo.ZoneInfo),
)
_SEEDS = ("rng", "seed", "random_state")


def is_pure(function: Any, keywords: Mapping[str, Any] = types.MappingProxyType({})) -> bool:
    """May a call with these keywords run at compile time, if its arguments cannot change?"""
    for ufunc in (function, owner_of(function)):
        if isinstance(ufunc, np.ufunc):  # one from `np.frompyfunc` runs Python code
            return not ufunc.__name__.endswith("(vectorized)")
    if isinstance(function, type) and issubclass(function, BaseException):
        return True
    if is_impure(function) or not is_listed(function, _PURE) or is_listed(function, _EXCEPTIONS):
        return False
    is_seeded = any(type(keywords.get(name)) is int for name in _SEEDS)
    return is_seeded or not (is_listed(function, ("scipy",)) and _takes_seed(function))


def _takes_seed(function: Any) -> bool:
    try:
        return not inspect.signature(function).parameters.keys().isdisjoint(_SEEDS)
    except ValueError:  # it is written in C
        return "rand" in getattr(function, "__name__", "")


def only_looks_up(function: Any) -> bool:
    return is_listed(function, _LOOK_UPS)


def is_stateless(value: Any) -> bool:
    """Is this object, which is neither a value nor a record, as good as a function or a name?"""
    class_ = type(value)
    package = str(class_.__module__).partition(".")[0]
    if str(class_.__module__).startswith("numba.typed."):
        return False
    if class_ in _IMMUTABLE or package in ("typing", "operator", "dataclasses", "ngjit", "numba"):
        return True
    if callable(value) and (inspect.isroutine(value) or hasattr(value, "__wrapped__")):
        return True
    if package in NUMERIC_PACKAGES:  # such as `np.mgrid` and `scipy.stats.norm`
        names = getattr(sys.modules.get(class_.__module__), "__dict__", {})
        return any(each is value for each in names.values())
    return False


def is_singleton(value: Any) -> bool:
    """Is it a marker that is known by its identity, such as `np.ma.masked` or `pd.NA`?"""
    class_ = type(value)
    if isinstance(value, np.ndarray):
        return class_.__name__ == "MaskedConstant"
    package = sys.modules.get(str(class_.__module__).partition(".")[0])
    is_exported = any(each is value for each in getattr(package, "__dict__", {}).values())
    return is_exported and not getattr(value, "__dict__", None)
