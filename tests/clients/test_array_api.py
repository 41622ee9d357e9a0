"""Code written for the array API standard, which never names NumPy."""

import numpy as np
import pytest
from array_api_compat import array_namespace, device, size
from oracle import check

X = np.random.default_rng(0).random((4, 6))


def standard_code(xp, x):
    centred = x - xp.mean(x, axis=0, keepdims=True)
    covariance = centred.mT @ centred / (x.shape[0] - 1)
    padded = xp.zeros((x.shape[0], 8), dtype=x.dtype, device=x.device)
    padded[:, 1:-1] = xp.clip(x, 0.2, None)
    namespace_of_scalar = getattr(xp.sum(x), "__array_namespace__", lambda: xp)  # from NumPy 2.1
    return (
        covariance + xp.eye(x.shape[1], dtype=x.dtype) * xp.finfo(x.dtype).eps,
        xp.concat([padded, xp.pow(x, 2)], axis=1),
        xp.astype(xp.permute_dims(x, (1, 0)), xp.float32),
        xp.vecdot(x, xp.asarray(x, copy=True)) + xp.linalg.vector_norm(x, axis=1),
        xp.std(xp.reshape(x, (-1, 3)), axis=0, correction=1),
        xp.acos(x) if xp.isdtype(x.dtype, "real floating") else x,
        x.to_device(x.device) + namespace_of_scalar().ones(6),
    )


def by_method(x):
    return standard_code(x.__array_namespace__(), x)


def by_compatibility_layer(x):
    xp = array_namespace(x)
    narrow = xp.clip(xp.astype(x, xp.float32), min=x / 2 + 0.2)  # NumPy's own clip would widen
    return standard_code(xp, x), xp.ones(size(x), device=device(x)), narrow


@pytest.mark.parametrize("function", [by_method, by_compatibility_layer])
def test_compiles_with_no_host_call(function):
    assert not check(function, X, rtol=1e-13).explain(X).host_calls


def test_an_unknown_version_is_refused_as_numpy_refuses_it():
    check(lambda x: x.__array_namespace__(api_version="1999.01"), X, raises=ValueError)
