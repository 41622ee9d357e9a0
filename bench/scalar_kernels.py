"""Item-by-item kernels of the sort that libraries write for Numba. None uses an array operation."""

import math

import numpy as np

from bench.workloads import case, integers, normal, uniform


def resample(x, window, ratio):
    out, taps = np.zeros(int(len(x) * ratio)), len(window) // 64
    for t in range(len(out)):
        place = t / ratio
        centre = int(place)
        offset = int((place - centre) * 64)
        for k in range(min(centre + 1, taps - 1)):
            out[t] += window[offset + 64 * k] * x[centre - k]
        for k in range(min(len(x) - centre - 1, taps - 1)):
            out[t] += window[64 - offset + 64 * k] * x[centre + k + 1]
    return out


def viterbi(emissions, moves):
    steps, states = emissions.shape
    score, back = np.empty((steps, states)), np.zeros((steps, states), np.int64)
    for j in range(states):
        score[0, j] = emissions[0, j]
    for t in range(1, steps):
        for j in range(states):
            best, origin = -math.inf, 0
            for i in range(states):
                candidate = score[t - 1, i] + moves[i, j]
                if candidate > best:
                    best, origin = candidate, i
            score[t, j], back[t, j] = best + emissions[t, j], origin
    path = np.zeros(steps, np.int64)
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path


def moving_deviation(x, width):
    out = np.empty(x.shape)
    for row in range(x.shape[0]):
        total, squares, count = 0.0, 0.0, 0
        for i in range(x.shape[1]):
            if not math.isnan(x[row, i]):
                total, squares, count = total + x[row, i], squares + x[row, i] ** 2, count + 1
            if i >= width and not math.isnan(x[row, i - width]):
                old = x[row, i - width]
                total, squares, count = total - old, squares - old**2, count - 1
            spread = squares / count - (total / count) ** 2 if count > 1 else 0.0
            out[row, i] = math.sqrt(max(spread, 0.0))
    return out


def moving_maximum(x, width):
    out, queue, head, tail = np.empty(len(x)), np.empty(len(x), np.int64), 0, 0
    for i in range(len(x)):
        while tail > head and x[queue[tail - 1]] <= x[i]:
            tail -= 1
        queue[tail] = i
        tail += 1
        if queue[head] <= i - width:
            head += 1
        out[i] = x[queue[head]]
    return out


def group_means(values, labels, groups):
    totals, counts = np.zeros(groups), np.zeros(groups, np.int64)
    for i in range(len(values)):
        if labels[i] >= 0 and not math.isnan(values[i]):
            totals[labels[i]] += values[i]
            counts[labels[i]] += 1
    for k in range(groups):
        totals[k] /= max(counts[k], 1)
    return totals


def kepler_positions(mean_anomaly, eccentricity):
    out = np.empty((len(mean_anomaly), 2))
    for i in range(len(mean_anomaly)):
        e, anomaly = eccentricity[i], mean_anomaly[i]
        for _ in range(50):
            step = (anomaly - e * math.sin(anomaly) - mean_anomaly[i]) / (1 - e * math.cos(anomaly))
            anomaly -= step
            if abs(step) < 1e-12:
                break
        out[i, 0] = math.cos(anomaly) - e
        out[i, 1] = math.sqrt(1 - e * e) * math.sin(anomaly)
    return out


def leapfrog_orbit(x, y, u, v, steps):
    for _ in range(steps):
        x, y = x + 5e-4 * u, y + 5e-4 * v
        pull = 1e-3 / (x * x + y * y) ** 1.5
        u, v = u - pull * x, v - pull * y
        x, y = x + 5e-4 * u, y + 5e-4 * v
    return x * v - y * u


def biquad(x, b, a):
    out = np.empty(x.shape)
    for channel in range(x.shape[0]):
        first, second = 0.0, 0.0
        for i in range(x.shape[1]):
            out[channel, i] = b[0] * x[channel, i] + first
            first = b[1] * x[channel, i] - a[0] * out[channel, i] + second
            second = b[2] * x[channel, i] - a[1] * out[channel, i]
    return out


def rotate_image(image, angle):
    height, width = image.shape
    out, cos, sin = np.zeros(image.shape), math.cos(angle), math.sin(angle)
    for i in range(height):
        for j in range(width):
            y = (i - height / 2) * cos - (j - width / 2) * sin + height / 2
            x = (i - height / 2) * sin + (j - width / 2) * cos + width / 2
            if 0 <= y < height - 1 and 0 <= x < width - 1:
                r, c = int(y), int(x)
                top = image[r, c] + (x - c) * (image[r, c + 1] - image[r, c])
                bottom = image[r + 1, c] + (x - c) * (image[r + 1, c + 1] - image[r + 1, c])
                out[i, j] = top + (y - r) * (bottom - top)
    return out


def inside_polygon(xs, ys, corners):
    out = np.zeros(len(xs), np.bool_)
    for i in range(len(xs)):
        inside = False
        for k in range(len(corners) - 1):
            x0, y0, x1, y1 = corners[k, 0], corners[k, 1], corners[k + 1, 0], corners[k + 1, 1]
            if (y0 > ys[i]) != (y1 > ys[i]) and xs[i] < x0 + (x1 - x0) * (ys[i] - y0) / (y1 - y0):
                inside = not inside
        out[i] = inside
    return out


def sample_entropy(x, tolerance):
    pairs, triples = 0, 0
    for i in range(len(x) - 2):
        for j in range(i + 1, len(x) - 2):
            if abs(x[i] - x[j]) < tolerance and abs(x[i + 1] - x[j + 1]) < tolerance:
                pairs += 1
                triples += abs(x[i + 2] - x[j + 2]) < tolerance
    return -math.log(triples / pairs)


def connected_parts(first, second, size):
    parent, parts = np.arange(size), size
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a != b:
            parent[max(a, b)] = min(a, b)
            parts -= 1
    return parts


_FILTER = np.array([0.2, 0.4, 0.2]), np.array([-0.4, 0.2])
SCALAR = {
    **case(resample, 20_000, lambda n: (normal(n, "f8"), np.sinc(np.arange(1024) / 64), 0.73)),
    **case(viterbi, 1000, lambda n: (-uniform((n, 24)), -uniform((24, 24), seed=1))),
    **case(moving_deviation, 10_000, lambda n: (uniform((16, n)), 50)),
    **case(moving_maximum, 200_000, lambda n: (uniform(n), 100)),
    **case(group_means, 400_000, lambda n: (uniform(n), integers(n, 1001) - 1, 1000)),
    **case(kepler_positions, 30_000, lambda n: (uniform(n, high=6), uniform(n, high=0.8, seed=1))),
    **case(leapfrog_orbit, 100_000, lambda n: (1.0, 0.0, 0.0, 1.1, n)),
    **case(biquad, 20_000, lambda n: (normal((8, n), "f8"), *_FILTER)),
    **case(rotate_image, 400, lambda n: (uniform((n, 500)), 0.3)),
    **case(
        inside_polygon, 10_000, lambda n: (uniform(n), uniform(n, seed=1), uniform((30, 2), seed=2))
    ),
    **case(sample_entropy, 1200, lambda n: (normal(n, "f8"), 0.5)),
    **case(connected_parts, 100_000, lambda n: (integers(n, n), integers(n, n, seed=1), n)),
}
