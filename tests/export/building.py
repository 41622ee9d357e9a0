"""Build exports with the system's C compiler, and call them as their header says."""

import copy
import ctypes
import dataclasses
import math
import os
import re
import subprocess

import numpy as np
from oracle import assert_same, outcome

import ngjit

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
KINDS = ("object", "c")
GUARD_BYTES, GUARD = 64, 0xA5  # around each array, to catch a write outside it
_DESCRIBED = re.compile(r"^ \*   (\w+) +([a-z]+\d*)((?:\[[^]]+\])*), ([a-z ]+)(.*)$", re.MULTILINE)


def cc(*arguments):
    command = [os.environ.get("CC", "cc"), *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[:4000]


def export(lowered, kind, folder, stem="exported"):
    path = folder / f"{stem}.{kind[0]}"
    (lowered.export_c if kind == "c" else lowered.export_object)(path)
    return path


@dataclasses.dataclass
class Declared:
    name: str
    dtype: np.dtype
    shape: tuple | str  # as the header has it, until the sizes are known
    role: str
    note: str


class Built:
    """An export in a shared library of its own, which may need only libc and libm."""

    def __init__(self, lowered, kind, folder, flags=(*STRICT, "-O2")):
        self.path = export(lowered, kind, folder, f"{kind}{len(list(folder.iterdir()))}")
        self.header = self.path.with_suffix(".h").read_text()
        library = self.path.with_suffix(".so")
        only_libc = ["-nodefaultlibs", "-Wl,--no-undefined", "-lm", "-lc"]
        cc(*flags, "-shared", "-fPIC", self.path, "-o", library, *only_libc)
        self.library = ctypes.CDLL(str(library))
        self.name = re.search(r"^int (\w+)\(", self.header, re.MULTILINE)[1]
        self.declared = [
            Declared(name, np.dtype(dtype), shape, role, note)
            for name, dtype, shape, role, note in _DESCRIBED.findall(self.header)
        ]

    def meaning(self, status):
        return re.search(rf"^ \* +{status}  (.*)$", self.header, re.MULTILINE)[1]

    def _by_name(self, arguments, capacity):
        pending, given = iter(leaves(arguments, splits_complex=True)), {}
        for each in self.declared:
            if extent := re.fullmatch(r"(\w+)_shape_(\d+)", each.name):
                given[each.name] = given[extent[1]].shape[int(extent[2])]
            elif each.role != "result":
                given[each.name] = capacity if each.name.endswith("_capacity") else next(pending)
        return given

    def __call__(self, *arguments, capacity=1000):
        """The status and the results. Array arguments are updated in place."""
        given, values, arrays = self._by_name(arguments, capacity), [], []
        for each in self.declared:
            if each.role == "by value":
                values.append(_by_value(given[each.name], each.dtype))
                continue
            each = dataclasses.replace(each, shape=_shape(each.shape, given))
            source = given.get(each.name)
            room = re.search(r"room for (\d+)", each.note)
            size = math.prod(each.shape) if None not in each.shape else room and int(room[1])
            array = _guarded(capacity if size is None else size, each.dtype)
            if source is not None:
                array[:] = source.reshape(-1)
            arrays.append((each, array, source))
            values.append(ctypes.c_void_p(array.ctypes.data))
        status = getattr(self.library, self.name)(*values)
        return status, _collect(arrays, status)


def _shape(text, given):
    names = {"floor": math.floor, **given}
    return tuple(None if n == "?" else eval(n, names) for n in re.findall(r"\[([^]]+)\]", text))


def _by_value(number, dtype):
    number = np.array(number, dtype)
    if dtype.name.endswith("float16"):
        number = number.view(np.uint16)
    return np.ctypeslib.as_ctypes_type(number.dtype)(number.item())


def _guarded(size, dtype):
    room = np.full(size * dtype.itemsize + 2 * GUARD_BYTES, GUARD, np.uint8)
    return room[GUARD_BYTES:-GUARD_BYTES].view(dtype)


def _collect(arrays, status):
    results, shapes = [], {each.name: array for each, array, _ in arrays}
    for each, array, source in arrays:
        assert (array.base[:GUARD_BYTES] == GUARD).all(), each.name
        assert (array.base[-GUARD_BYTES:] == GUARD).all(), each.name
        if each.role == "read":
            assert array.tobytes() == source.astype(each.dtype).tobytes(), each.name
        elif source is not None:
            source[...] = array.reshape(each.shape)
        elif not each.name.endswith("_shape") and status == 0:
            shape = tuple(shapes.get(f"{each.name}_shape", each.shape))
            results.append(array[: math.prod(shape)].reshape(shape))
    return results


def leaves(tree, splits_complex=False):
    """The arrays and numbers, in the order in which C takes or gives them."""
    if dataclasses.is_dataclass(tree):
        tree = vars(tree)
    if isinstance(tree, dict | tuple | list):
        items = tree.values() if isinstance(tree, dict) else tree
        return [leaf for item in items for leaf in leaves(item, splits_complex)]
    if splits_complex and isinstance(tree, complex | np.complexfloating):
        return [tree.real, tree.imag]
    is_data = isinstance(tree, np.ndarray | np.generic | int | float | complex)
    return [tree] if is_data else []


def in_c_order(tree):
    arrays = map(np.asarray, leaves(tree))
    return [np.array(each, each.dtype.newbyteorder("="), order="C") for each in arrays]


def compare(built, function, arguments, **tolerance):
    """One call of an export against one of the plain function, each on its own copy."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    expected, error = outcome(function, theirs)
    status, results = built(*ours)
    if error is None:
        assert status == 0, built.meaning(status)
        assert_same(results, in_c_order(expected), **tolerance)
    else:
        assert status > 0, f"no {error!r}"
        assert built.meaning(status).startswith(type(error).__name__)
    assert_same(in_c_order(ours), in_c_order(theirs), path="arguments", **tolerance)


def check_exports(folder, function, *calls, kinds=KINDS, options=None, **tolerance):
    """Export for the first tuple of arguments, and compare with NumPy on each."""
    lowered = ngjit.ngjit(function, **(options or {})).lower(*calls[0])
    builds = [Built(lowered, kind, folder) for kind in kinds]
    for built in builds:
        for arguments in calls:
            compare(built, function, arguments, **tolerance)
    return builds
