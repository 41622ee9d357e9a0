"""Whole functions in the style of scientific code that predates any thought of compiling it."""

import math

import numpy as np
import pytest
from numpy import dot, exp, pi, r_, zeros
from numpy import linalg as la
from oracle import check

RNG = np.random.default_rng(1)
PROGRAMS = []


def called_with(*arguments):
    def register(function):
        PROGRAMS.append(pytest.param(function, arguments, id=function.__name__))
        return function

    return register


@called_with(RNG.normal(size=(30, 5)))
def pca(X):
    X = X - np.mean(X, axis=0)
    w, V = la.eigh(np.cov(X.T))
    idx = w.argsort()[::-1]
    w, V = w[idx], V[:, idx]
    k = np.searchsorted(np.cumsum(w) / np.sum(w), 0.8) + 1
    return dot(X, V[:, :k]), w


@called_with(RNG.normal(size=40), 11)
def smooth(x, window_len):
    if x.ndim != 1:
        raise ValueError("1d only")
    s = r_[x[window_len - 1 : 0 : -1], x, x[-2 : -window_len - 1 : -1]]
    w = np.hanning(window_len)
    y = np.convolve(w / w.sum(), s, mode="valid")
    return y[(window_len // 2 - 1) : -(window_len // 2)]


@called_with(RNG.random((12, 14)))
def radial_profile(data):
    y, x = np.indices(data.shape)
    center = np.array([(x.max() - x.min()) / 2.0, (y.max() - y.min()) / 2.0])
    r = np.hypot(x - center[0], y - center[1]).astype(int)
    return np.bincount(r.ravel(), data.ravel()) / np.maximum(np.bincount(r.ravel()), 1)


@called_with(RNG.normal(size=(6, 6)), RNG.normal(size=6))
def gaussian_elimination(A, b):
    n = len(b)
    M = np.hstack([A, b.reshape(-1, 1)]).astype(float)
    for k in range(n):
        p = np.argmax(abs(M[k:, k])) + k
        if p != k:
            M[[k, p]] = M[[p, k]]
        M[k + 1 :] -= np.outer(M[k + 1 :, k] / M[k, k], M[k])
    x = zeros(n)
    for k in range(n - 1, -1, -1):
        x[k] = (M[k, -1] - dot(M[k, k + 1 : n], x[k + 1 :])) / M[k, k]
    return x


@called_with(RNG.normal(size=(10, 4)), RNG.integers(0, 3, 10), RNG.normal(size=(4, 3)))
def softmax_loss(X, y, W):
    n = X.shape[0]
    s = X.dot(W)
    s -= np.max(s, axis=1)[:, np.newaxis]
    p = exp(s) / np.sum(exp(s), axis=1, keepdims=True)
    loss = -np.sum(np.log(p[range(n), y])) / n
    p[np.arange(n), y] -= 1
    return loss, X.T.dot(p) / n, np.mean(p.argmax(1) == y)


@called_with(RNG.normal(size=32), 0.01, 20)
def korteweg_de_vries(u, dt, steps):
    n = u.size
    k = np.r_[0 : n // 2, 0, -n // 2 + 1 : 0]
    E = exp(dt * 1j * k**3 / 2)
    v = np.fft.fft(u)
    for _ in range(steps):
        a = -0.5j * dt * k * np.fft.fft(np.real(np.fft.ifft(v)) ** 2)
        v = E**2 * v + E * a
    return np.fft.ifft(v).real


@called_with(8)
def chebyshev_matrix(N):
    x = np.cos(pi * np.arange(0, N + 1) / N).reshape(N + 1, 1)
    c = (np.hstack(([2.0], np.ones(N - 1), [2.0])) * (-1) ** np.arange(N + 1)).reshape(N + 1, 1)
    X = np.tile(x, (1, N + 1))
    dX = X - X.T
    D = dot(c, 1.0 / c.T) / (dX + np.eye(N + 1))
    D -= np.diag(np.sum(D.T, axis=0))
    return D, x.reshape(N + 1)


@called_with(RNG.random((12, 4)) * 10 + [0, 0, 10, 10], RNG.random(12))
def non_maximum_suppression(d, scores):
    x1, y1, x2, y2 = d.T
    areas = (x2 - x1 + 1) * (y2 - y1 + 1)
    order = scores.argsort()[::-1]
    keep = np.zeros(len(d), bool)
    while order.size > 0:
        i = order[0]
        keep[i] = True
        w = np.maximum(0.0, np.minimum(x2[i], x2[order[1:]]) - np.maximum(x1[i], x1[order[1:]]) + 1)
        ovr = w * w / (areas[i] + areas[order[1:]] - w * w)
        order = order[np.where(ovr <= 0.5)[0] + 1]
    return np.flatnonzero(keep)


@called_with(RNG.normal(size=50))
def peaks(x):
    dx = np.diff(x)
    ind = np.where((np.hstack((dx, 0)) < 0) & (np.hstack((0, dx)) > 0))[0]
    if ind.size and ind[0] == 0:
        ind = ind[1:]
    ind = ind[x[ind] >= 0.1]
    zc = np.nonzero(np.diff(np.sign(x)))[0]
    return ind, np.diff(ind).mean(), zc


@called_with(RNG.normal(size=50))
def sigma_clip(x):
    for _ in range(5):
        keep = np.abs(x - np.median(x)) < 1.8 * x.std()
        if keep.all():
            break
        x = x[keep]
    return x.mean(), len(x)


@called_with(np.where(RNG.random(20) > 0.7, np.nan, RNG.normal(size=20)))
def fill_nan(y):
    nans = np.isnan(y)
    y[nans] = np.interp(nans.nonzero()[0], (~nans).nonzero()[0], y[~nans])
    return y


@called_with(RNG.integers(0, 3, 15), RNG.dirichlet([1] * 4, 4), RNG.dirichlet([1] * 3, 4))
def viterbi(y, A, B):
    K = A.shape[0]
    T = len(y)
    T1 = np.empty((K, T), "d")
    T2 = np.empty((K, T), "B")
    T1[:, 0] = np.full(K, 1 / K) * B[:, y[0]]
    T2[:, 0] = 0
    for i in range(1, T):
        T1[:, i] = np.max(T1[:, i - 1] * A.T * B[np.newaxis, :, y[i]].T, 1)
        T2[:, i] = np.argmax(T1[:, i - 1] * A.T, 1)
    x = np.empty(T, "B")
    x[-1] = np.argmax(T1[:, T - 1])
    for i in reversed(range(1, T)):
        x[i - 1] = T2[x[i], i]
    return x


@called_with(100)
def sieve(n):
    s = np.ones(n, dtype=bool)
    s[:2] = False
    for i in range(2, int(n**0.5) + 1):
        if s[i]:
            s[i * i :: i] = False
    return np.nonzero(s)[0]


@called_with(RNG.normal(size=20), RNG.normal(size=20), np.random.default_rng(3))
def bootstrap(x, y, rng):
    out = np.empty(30)
    for b in range(30):
        i = rng.integers(0, len(x), len(x))
        out[b] = np.corrcoef(x[i], y[i])[0, 1]
    return np.percentile(out, [2.5, 97.5])


@called_with(np.sign(RNG.normal(size=(6, 6))), 0.4)
def ising(s, beta):
    np.random.seed(1)
    n = len(s)
    for _ in range(200):
        a = np.random.randint(0, n)
        b = np.random.randint(0, n)
        cost = 2 * s[a, b] * (s[(a + 1) % n, b] + s[a, (b + 1) % n] + s[a - 1, b] + s[a, b - 1])
        if cost < 0 or np.random.rand() < np.exp(-cost * beta):
            s[a, b] *= -1
    return s


@called_with(RNG.normal(size=3), 0.3)
def rotation(axis, theta):
    axis = np.asarray(axis)
    axis = axis / math.sqrt(np.dot(axis, axis))
    a = math.cos(theta / 2.0)
    b, c, d = -axis * math.sin(theta / 2.0)
    K = np.cross(np.eye(3), axis)
    return np.array([[a * a + b * b, 2 * (b * c + a * d)], [c * d, 1]]), np.eye(3) + np.sin(
        theta
    ) * K + (1 - np.cos(theta)) * la.matrix_power(K, 2)


@called_with(RNG.integers(0, 3, 20))
def run_lengths(x):
    i = np.append(np.where(x[1:] != x[:-1]), len(x) - 1)
    z = np.diff(np.append(-1, i))
    return z, np.cumsum(np.append(0, z))[:-1], np.repeat(x[i], z)


@pytest.mark.parametrize(("function", "arguments"), PROGRAMS)
def test_agrees_with_numpy(function, arguments):
    check(function, *arguments, rtol=1e-11, atol=1e-13)
