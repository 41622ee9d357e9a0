"""Medians and quantiles from the items of two neighbouring ranks, by NumPy's formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ngjit.library.intrinsics import select

Neighbours = Callable[[Any, Any], tuple[Any, Any]]
"""From a rank and a flag to the item of that rank, and the next if the flag is set or else it."""

DISCRETE_METHODS = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *DISCRETE_METHODS, *_PLOTTING_POSITIONS)


def median(neighbours: Neighbours, count: Any) -> Any:
    is_even = count & 1 == 0
    low, high = neighbours(np.maximum(count - 1, 0) >> 1, is_even & (count > 0))
    total = 0.0 + low  # as a mean starts, which makes a float of an integer and 0.0 of -0.0
    return select(is_even, (total + high) / 2, total)


def quantile(neighbours: Neighbours, count: Any, q: Any, method: str, is_weak: bool) -> Any:
    """`count` and `q` are NumPy scalars. With `is_weak`, `q` has no say in the result's dtype."""
    size, last = count.astype(q.dtype), (count - 1).astype(q.dtype)
    if method in DISCRETE_METHODS:
        return neighbours(_clamped(_chosen_place(size, last, q, method), count), False)[0]
    place = _place(size, last, q, method)
    below = np.floor(place)
    low, high = neighbours(_clamped(below, count), (place >= 0) & (place < last))
    real = q.dtype.type
    weight = place - select(place < 0, 0, select(place >= last, -1, below))
    if method == "averaged_inverted_cdf":
        weight = select(weight == 0, real(0.5), real(1))
    elif method == "midpoint":
        weight = select(place == below, real(0), real(0.5))
    weight, rise = weight.item() if is_weak else weight, high - low
    return select(weight >= 0.5, high - rise * (1 - weight), low + rise * weight)


def _clamped(place: Any, count: Any) -> Any:
    return np.maximum(np.minimum(place.astype(np.int64), count - 1), 0)


def _place(size: Any, last: Any, q: Any, method: str) -> Any:
    if method == "linear":
        return last * q
    if method == "midpoint":
        return 0.5 * (np.floor(last * q) + np.ceil(last * q))
    if method == "averaged_inverted_cdf":
        return size * q - 1
    alpha, beta = _PLOTTING_POSITIONS[method]
    return size * q + (alpha + q * (1 - alpha - beta)) - 1


def _chosen_place(size: Any, last: Any, q: Any, method: str) -> Any:
    if method == "lower":
        return np.floor(last * q)
    if method == "higher":
        return np.ceil(last * q)
    if method == "nearest":
        return np.rint(last * q)
    if method == "inverted_cdf":
        return np.ceil(size * q - 1)
    place = size * q - 1 - 0.5
    below = np.floor(place)
    return select((place == below) & (below.astype(np.int64) & 1 == 1), below, below + 1)
