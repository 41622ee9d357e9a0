"""Products with SciPy's sparse matrices are compiled, and their other methods are host calls."""

import functools

import numpy as np
import pytest
from oracle import assert_same
from scipy import sparse
from scipy.sparse.linalg import splu, spsolve

from ngjit import UnsupportedError, get_num_threads, ngjit, set_num_threads


def matrix(rows, columns, class_=sparse.csr_array, density=0.3, dtype=float):
    rng = np.random.default_rng(rows)
    items = rng.integers(1, 9, (rows, columns)) * (rng.random((rows, columns)) < density)
    return class_(items.astype(dtype))


def dense(*shape):
    return np.random.default_rng(1).normal(size=shape)


def agrees(compiled, *arguments):
    assert_same(compiled(*arguments), compiled.py_func(*arguments), rtol=1e-13, atol=1e-12)


def test_products_serve_matrices_of_any_size():
    @ngjit
    def products(csr, csc, coo, x, y, block):
        by_rows = csr.dot(block), y @ csc, csr.T.shape, csr.nnz
        return by_rows, block.T @ csc.transpose(), coo.T @ y, coo @ x

    for rows, columns in (30, 20), (45, 33), (17, 90):
        classes = sparse.csr_array, sparse.csc_matrix, sparse.coo_array
        matrices = [matrix(rows, columns, each) for each in classes]
        agrees(products, *matrices, dense(columns), dense(rows), dense(columns, 3))
    assert products.cache_info().misses == 1


def test_dtypes_are_scipys_and_a_star_multiplies_as_the_class_has_it():
    @ngjit
    def products(counts, flags, old, x):
        return counts @ x.astype("f4"), flags @ (x > 0), old * (x * 1j)[::-1]

    counts, flags = matrix(6, 6, dtype="i1"), matrix(6, 6, dtype=bool)
    arguments = counts, flags, matrix(6, 6, sparse.csr_matrix, dtype="f4"), dense(6)
    agrees(products, *arguments)
    assert "ng.host_call" not in products.lower(*arguments).ir("traced")
    agrees(ngjit(lambda a, x: (a * x).toarray()), matrix(6, 6), dense(6))


def test_a_global_matrix_may_be_replaced_and_its_arrays_written():
    @ngjit
    def scaled_product(x):
        for row in range(a.shape[0]):
            a.data[a.indptr[row] : a.indptr[row + 1]] *= row
        return a @ x

    for size in 12, 25:
        a = matrix(size, size)
        expected = (a.toarray() * np.arange(size)[:, None]) @ np.arange(size)
        assert_same(scaled_product(np.arange(float(size))), expected)
        assert_same(a @ np.arange(size), expected)
    assert scaled_product.cache_info().misses == 1


def test_empty_matrices_and_wrong_lengths():
    product = ngjit(lambda a, x: a @ x)
    agrees(product, sparse.csr_array((3, 4)), dense(4))
    agrees(product, sparse.csc_array((0, 4)), dense(4))
    agrees(product, sparse.csr_array((3, 0)), dense(0))
    agrees(product, matrix(1, 4, sparse.coo_array, 1), dense(4))
    with pytest.raises(ValueError, match="dimension mismatch"):
        product(matrix(5, 6), dense(5))


def test_other_uses_of_a_matrix_and_of_its_transpose_are_host_calls():
    @ngjit
    def mixed(a, x):
        return a @ x / a.diagonal(), (a.T @ a) @ x, spsolve(a.T, x), a.T.sum(axis=0)

    a = (matrix(7, 7) + 50 * sparse.eye_array(7)).tocsr()
    agrees(mixed, a, dense(7))
    agrees(mixed, 2 * a, dense(7))


def test_threads_leave_the_bits_alone(request):
    a, x, y = matrix(20_000, 50), dense(50), dense(20_000)
    products = ngjit(lambda a, x, y: (a @ x, a.T @ y))
    request.addfinalizer(functools.partial(set_num_threads, get_num_threads()))
    set_num_threads(1)
    alone = products(a, x, y)
    set_num_threads(3)
    assert_same(products(a, x, y), alone)
    agrees(products, a, x, y)
    assert products.lower(a, x, y).ir("parallelise").count("ng.parallel") == 2


def test_host_calls_on_a_matrix_serve_any_size():
    @ngjit
    def smooth(a, x):
        degrees = np.asarray(a.sum(axis=1)).ravel()
        degrees[degrees < 60] = 1
        factors = splu(a)
        for _ in range(2):
            x = factors.solve(x + 1)
        return x / a.diagonal(), degrees

    for size in 9, 30, 21:
        a = sparse.csc_matrix(matrix(size, size) + 50 * sparse.eye_array(size))
        agrees(smooth, a, dense(size))
    assert smooth.cache_info().misses == 1


def test_a_method_may_merge_the_duplicates_of_a_later_matrix():
    def summary(a):
        return a.max(), a.nnz, a.data.sum()

    compiled = ngjit(summary)
    for indices in [0, 1, 0, 1], [1, 1, 1, 0]:
        ours, theirs = (sparse.csr_array((np.arange(4.0), indices, [0, 2, 4])) for _ in range(2))
        assert_same(compiled(ours), summary(theirs))


def test_an_array_that_a_host_call_assigns_outlives_the_call():
    @ngjit
    def rescale(a):
        a.data = a.data * 2
        a *= 3

    def write_later(a):
        a.sort_indices()
        a.data = doubled = a.data * 2
        doubled[0] = 0

    first, second = matrix(5, 5), matrix(6, 6)
    rescale(first)
    rescale(second)
    assert_same(first.data, matrix(5, 5).data * 6)
    with pytest.raises(UnsupportedError, match="shares its memory"):
        ngjit(write_later)(first)
