"""What the runtime uses of CPython, NumPy and libc: object layouts, functions and constants."""

from __future__ import annotations

import time

import numpy as np

from ngjit.runtime.native.builder import (
    BYTE,
    DOUBLE,
    INT,
    WORD_BYTES,
    CFunction,
    Field,
    Imported,
    Inline,
    Struct,
    Word,
    native,
    stack,
)

BYTES_DATA_OFFSET = bytes.__basicsize__ - 1  # the basic size counts the terminating zero
SCALAR_DATA_OFFSET = object.__basicsize__  # of float, complex and NumPy's scalars alike
LIST_SUBCLASS, TUPLE_SUBCLASS, DICT_SUBCLASS = 1 << 25, 1 << 26, 1 << 29  # Py_TPFLAGS_*
PY_EQ = 2
ARRAY_OWNS_DATA, ARRAY_ALIGNED, ARRAY_WRITEABLE = 0x4, 0x100, 0x400  # NPY_ARRAY_*
NUMPY_TRACEMALLOC_DOMAIN = np.lib.tracemalloc_domain


class Object(Struct):
    reference_count = Inline(object.__basicsize__ // WORD_BYTES - 1)
    type = Field()


class Sized(Object):
    size = Field()


class List(Sized):
    items = Field()


class Tuple(Sized):
    cached_hash = Inline(tuple.__basicsize__ // WORD_BYTES - Sized.words)  # in some versions
    items = Inline()


class Array(Object):
    data = Field()
    ndim = Inline()  # a C int
    shape = Field()
    strides = Field()
    base = Field()
    dtype = Field()
    flags = Inline()  # a C int
    weak_references = Field()
    buffer_info = Field()
    memory_handler = Field()


incref = CFunction("Py_IncRef")
decref = CFunction("Py_DecRef")  # accepts NULL
get_attribute = CFunction("PyObject_GetAttr")
length_of = CFunction("PyObject_Size")
compare = CFunction("PyObject_RichCompareBool", INT)
vectorcall = CFunction("PyObject_Vectorcall")
call_method = CFunction("PyObject_VectorcallMethod")
type_flags = CFunction("PyType_GetFlags")
dict_item = CFunction("PyDict_GetItemWithError")
context_value = CFunction("PyContextVar_Get", INT)
new_tuple = CFunction("PyTuple_New")
list_of = CFunction("PySequence_List")
box_int = CFunction("PyLong_FromLongLong")
unbox_int = CFunction("PyLong_AsLongLong")
box_float = CFunction("PyFloat_FromDouble", takes=DOUBLE)
box_complex = CFunction("PyComplex_FromDoubles", takes=DOUBLE)
capsule_name = CFunction("PyCapsule_GetName")
capsule_pointer = CFunction("PyCapsule_GetPointer")
pending_error = CFunction("PyErr_Occurred")
error_matches = CFunction("PyErr_ExceptionMatches", INT)
clear_error = CFunction("PyErr_Clear")
set_error = CFunction("PyErr_SetObject")
track_memory = CFunction("PyTraceMalloc_Track", INT)
fetch_error = CFunction("PyErr_Fetch")
normalise_error = CFunction("PyErr_NormalizeException")
restore_error = CFunction("PyErr_Restore")
check_signals = CFunction("PyErr_CheckSignals", INT)
save_thread = CFunction("PyEval_SaveThread")
restore_thread = CFunction("PyEval_RestoreThread")
new_lock = CFunction("PyThread_allocate_lock")  # a semaphore on every system, and needs no GIL
acquire_lock = CFunction("PyThread_acquire_lock", INT)
release_lock = CFunction("PyThread_release_lock")

new_array = CFunction("PyArray_NewFromDescr")
copy_array = CFunction("PyArray_NewCopy")
set_base = CFunction("PyArray_SetBaseObject")
box_numpy_scalar = CFunction("PyArray_Scalar")
dtypes_equal = CFunction("PyArray_EquivTypes", BYTE)
NUMPY_API_INDEX = {
    new_array: 94,
    copy_array: 85,
    box_numpy_scalar: 60,
    dtypes_equal: 182,
    set_base: 282,
}

EXCEPTION = Imported("ngjit_Exception")
NDARRAY = Imported("ngjit_ndarray")
TRUE = Imported("ngjit_True")
FALSE = Imported("ngjit_False")
NAMES = {
    name: Imported(f"ngjit_name_{name}")
    for name in ("miss", "_bit_generator", "capsule", "lock", "acquire", "release")
}

memcpy = CFunction("memcpy")
memmove = CFunction("memmove")
memset = CFunction("memset")
memcmp = CFunction("memcmp", INT)
malloc = CFunction("malloc")
calloc = CFunction("calloc")
free = CFunction("free")
madvise = CFunction("madvise")
sched_yield = CFunction("sched_yield")
sleep_microseconds = CFunction("usleep", INT)
clock_gettime = CFunction("clock_gettime")
thread_create = CFunction("pthread_create", INT)
thread_join = CFunction("pthread_join", INT)
fill_signal_set = CFunction("sigfillset", INT)
remove_signal = CFunction("sigdelset", INT)
set_signal_mask = CFunction("pthread_sigmask", INT)
getpid = CFunction("getpid", INT)
get_affinity = CFunction("sched_getaffinity", INT)
set_affinity = CFunction("sched_setaffinity", INT)


@native
def nanoseconds() -> Word:
    moment = stack(2)
    clock_gettime(time.CLOCK_MONOTONIC, moment)
    return moment[0] * 1_000_000_000 + moment[1]
