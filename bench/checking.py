"""No time counts until the result is NumPy's."""

import numpy as np

# Of the largest expected magnitude. They allow reordered sums and the peers' looser functions.
TOLERANCES = {np.dtype("f2"): 1e-3, np.dtype("f4"): 1e-4, np.dtype("f8"): 1e-9}


def outputs_of(result, written):
    """What a call gave and what it updated, as copies in one list."""
    returned = () if result is None else result if isinstance(result, tuple) else (result,)
    return [np.array(each) for each in (*returned, *written)]


def outputs_under(function, workload):
    arguments = workload.fresh_arguments()
    result = function(*arguments)
    return outputs_of(result, [arguments[position] for position in workload.writes])


def difference(actual, expected, same_dtype=True):
    """How two lists of outputs differ, or None."""
    if [each.shape for each in actual] != [each.shape for each in expected]:
        return "other shapes than NumPy's"
    for ours, theirs in zip(actual, expected, strict=True):
        if same_dtype and ours.dtype != theirs.dtype:
            return f"{ours.dtype} for NumPy's {theirs.dtype}"
        is_open = ~(np.isinf(theirs) & (ours == theirs))  # equal infinities agree
        ours, theirs = ours[is_open], theirs[is_open]
        allowed = TOLERANCES.get(theirs.dtype, 0) * np.abs(theirs).max(initial=0)
        error = np.abs(ours != theirs if theirs.dtype == bool else ours - theirs).max(initial=0)
        if not error <= allowed:  # so that NaN fails
            return f"off by {error:.3g} where {allowed:.3g} is allowed"
    return None
