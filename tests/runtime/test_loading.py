"""ngjit in processes whose loader has been set up for something else."""

import sys

import pytest
from export.building import cc
from runtime.processes import run_python, run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up Linux's loader")

COMPILES = """
    import pathlib
    import numpy as np
    from ngjit import ngjit

    f = ngjit(lambda x: x + 1, cache=False)
    print(f(np.arange(3)), f(np.ones(500_000)).sum())
"""
# Like jemalloc's, these blocks mean nothing to libc's `free`.
ALLOCATOR = """
    #include <stddef.h>
    #include <string.h>
    void *__libc_memalign(size_t, size_t), __libc_free(void *);

    void *memalign(size_t alignment, size_t size) {
        size_t offset = alignment < 32 ? 32 : alignment;
        char *room = __libc_memalign(offset, offset + size);
        if (!room) return 0;
        size_t *block = (size_t *)(room + offset);
        block[-1] = 0, block[-2] = size, block[-3] = offset;
        return block;
    }
    void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
    int posix_memalign(void **block, size_t alignment, size_t size) {
        return !(*block = memalign(alignment, size));
    }
    void *malloc(size_t size) { return memalign(1, size); }
    void *calloc(size_t count, size_t size) {
        return memset(memalign(1, count * size), 0, count * size);
    }
    size_t malloc_usable_size(void *block) { return block ? ((size_t *)block)[-2] : 0; }
    void free(void *block) {
        if (block) __libc_free((char *)block - ((size_t *)block)[-3]);
    }
    void *realloc(void *old, size_t size) {
        size_t kept = malloc_usable_size(old);
        void *block = memcpy(malloc(size), old, kept < size ? kept : size);
        free(old);
        return block;
    }
"""


def shared_library(path, source):
    path.with_suffix(".c").write_text(source)
    cc("-shared", "-fPIC", "-fno-builtin", path.with_suffix(".c"), "-o", path)
    return path


def test_another_allocator_may_be_preloaded(tmp_path):
    allocator = shared_library(tmp_path / "allocator.so", ALLOCATOR)
    assert run_script(tmp_path, COMPILES, LD_PRELOAD=str(allocator)) == "[1 2 3] 1000000.0\n"


@pytest.fixture
def other_llvm(tmp_path):
    shared_library(tmp_path / "libLLVM.so", "int LLVMOfAnotherVersion;")
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def test_another_llvm_may_be_on_the_library_path(tmp_path, other_llvm):
    exports = COMPILES + "    f.lower(np.ones(3)).export_c(pathlib.Path(__file__).parent / 'f.c')"
    assert run_script(tmp_path, exports, **other_llvm) == "[1 2 3] 1000000.0\n"
    assert "int lambda(" in (tmp_path / "f.c").read_text()


@pytest.mark.parametrize("module", ["__main__", "api.pickling", "dispatcher", "ops"])
def test_every_way_into_ngjit_finds_the_right_llvm(other_llvm, module):
    done = run_python("-c", f"import ngjit.{module}, ngjit.api, mlir.ir", **other_llvm)
    assert (done.returncode, done.stderr) == (0, "")
