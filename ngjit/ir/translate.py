"""The text of a module of the LLVM dialect, as LLVM IR."""

from __future__ import annotations

import ctypes

from mlir import ir
from mlir._mlir_libs import _mlirDialectsLLVM

# The bindings' own `translate_module_to_llvmir` leaks the text, so this calls what it calls.
_library = ctypes.PyDLL(_mlirDialectsLLVM.__file__)
_address, _text = ctypes.c_void_p, ctypes.c_char_p
_translate = ctypes.PYFUNCTYPE(_address, _address)(
    ("mlirTranslateModuleToLLVMIRToString", _library)
)
# The process's `free`: the library's handle would give libc's, even under a preloaded allocator.
_free = ctypes.PYFUNCTYPE(None, _address)(("free", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(_address, ctypes.py_object, _text)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def llvm_ir_of(module: ir.Module) -> str:
    text = _translate(_capsule_pointer(module.operation._CAPIPtr, b"mlir.ir.Operation._CAPIPtr"))
    try:
        return ctypes.string_at(text).decode()
    finally:
        _free(text)
