"""Running a compiled function with every array, results and scratch too, against a guard page."""

import ctypes
import dataclasses
import gc
import mmap
from unittest import mock

import numpy as np
from numpy.lib.array_utils import byte_bounds
from oracle import assert_same
from runtime.by_hand import MISSED, entry_of
from runtime.processes import in_child

from ngjit import ngjit, set_num_threads
from ngjit.api import specialisations
from ngjit.contract import signature as sig
from ngjit.runtime.library import release_kept_blocks
from ngjit.runtime.native.blocks import Shelf
from ngjit.runtime.program import load_program

GUARD_BYTES = 1 << 20  # a stray access may be many rows away
HEADER_BYTES = 64
JUNK = 0xFF  # a NaN, or -1: a result that depends on unwritten memory is wrong


def guarded_bytes(size, at_end):
    """Bytes whose last, or first, is next to memory that may not be touched."""
    room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, room + 2 * GUARD_BYTES, mmap.MAP_PRIVATE), np.uint8)
    whole[GUARD_BYTES:-GUARD_BYTES] = JUNK
    for guard in (whole[:GUARD_BYTES], whole[-GUARD_BYTES:]):
        address = ctypes.c_void_p(guard.ctypes.data)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(GUARD_BYTES), 0) == 0
    return whole[GUARD_BYTES + (room - size) * at_end :][:size]


def guarded_copy(array, at_end):
    """With the same strides. Anything but an array is given back."""
    if not isinstance(array, np.ndarray):
        return array
    low, high = byte_bounds(array)
    room = guarded_bytes(high - low, at_end)
    copy = np.ndarray(array.shape, array.dtype, room, array.ctypes.data - low, array.strides)
    copy[...] = array
    return copy


def _guarded_parameter(parameter, at_end):
    if not isinstance(parameter, sig.NewArray) or parameter.dtype.hasobject:
        return parameter
    room = guarded_bytes(int(np.prod(parameter.shape)) * parameter.dtype.itemsize, at_end)
    result = np.ndarray(parameter.shape, parameter.dtype, room, 0, parameter.strides)
    return sig.ArrayData(sig.Held(id(result), result, "a result"), 0)


def _workspace(runtime):
    return ctypes.c_int64.from_address(runtime._shelf + 8 * vars(Shelf)["workspace"].index)


def _guard_workspace(runtime):
    """Swap the kept scratch for a block of its size that ends at a guard page."""
    size = ctypes.c_int64.from_address(_workspace(runtime).value - 8).value
    room = guarded_bytes(HEADER_BYTES + size + -size % 64, at_end=True)
    room[:HEADER_BYTES].view(np.int64)[-2:] = 0, size  # nothing to free, and the capacity
    _workspace(runtime).value = room[HEADER_BYTES:].ctypes.data
    return room


def _compiled_parts(function, arguments, options):
    """What `load_program` would be given. Nothing is run."""
    spy = mock.Mock(side_effect=LookupError)
    with mock.patch.object(specialisations, "load_program", spy):
        try:
            ngjit(function, **options)(*arguments)
        except LookupError:
            if not spy.called:
                raise
    return spy.call_args.args


def check_against_guard_pages(function, *arguments, rtol=1e-4, **options):
    """On both sides of each array, and on one thread and three. A fault ends only a child."""
    executable, signature, runtime = _compiled_parts(function, arguments, options)
    theirs = [guarded_copy(each, False) for each in arguments]
    expected = function(*theirs)

    def run(at_end):
        parameters = tuple(_guarded_parameter(each, at_end) for each in signature.parameters)
        guarded = dataclasses.replace(signature, parameters=parameters)
        f = entry_of(load_program(executable, guarded, runtime))
        f(*(guarded_copy(each, at_end) for each in arguments))  # which sizes the scratch
        scratch = _guard_workspace(runtime)
        ours = [guarded_copy(each, at_end) for each in arguments]
        actual = f(*ours)
        assert (
            actual is not MISSED and _workspace(runtime).value == scratch[HEADER_BYTES:].ctypes.data
        )
        release_kept_blocks()
        assert_same((actual, ours), (expected, theirs), rtol=rtol, atol=rtol)

    def run_all():
        release_kept_blocks()
        gc.disable()  # or the end of some other program would drop the scratch
        for count, at_end in [(1, True), (1, False), (3, True), (3, False)]:
            set_num_threads(count)
            run(at_end)

    in_child(run_all)
