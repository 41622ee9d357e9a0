"""NumPy in terms of a few primitives, one folder per family. Importing this registers the rules.

A rule has its NumPy function's signature, takes traced values or constants, and emits IR through
`ngjit.frontend.values.primitives`. A function with no rule becomes a host call.
"""

import importlib
import pkgutil

from ngjit.frontend.tracer import trace_call
from ngjit.rules.common.dry_run import skip_repeats_in_all_rules
from ngjit.rules.common.small_constants import remember_in_all_rules
from ngjit.rules.dtypes.gate import gate_all_rules

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
gate_all_rules()
remember_in_all_rules()
skip_repeats_in_all_rules()

__all__ = ["trace_call"]
