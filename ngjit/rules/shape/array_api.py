"""The methods by which code written for the array API standard finds NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from ngjit.frontend.calls.protocols import expose
from ngjit.frontend.recording.registry import rule


@rule(method="__array_namespace__")
def array_namespace(a: Any, /, *, api_version: Any = None) -> Any:
    """NumPy behind a proxy, so that a library's `xp.zeros` is traced as the user's is."""
    return expose(np.empty(0).__array_namespace__(api_version=api_version))


@rule(method="to_device")
def to_device(a: Any, device: Any, /, *, stream: Any = None) -> Any:
    np.empty(0).to_device(device, stream=stream)  # NumPy's error, for any device but the CPU
    return a
