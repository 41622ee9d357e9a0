"""NumPy in terms of a few primitives, one module per family. Importing one registers its rules.

A rule has its NumPy function's signature, takes traced values or constants, and emits IR through
`ngjit.trace.primitives`. `formulas` holds what ufuncs do to one item. A function with no rule goes
to `host`, and `host_calls` holds the parts of that. `layout`, `promotion`, `packing`, `reducing`,
`subscripts` and `contraction` register nothing: they are what the families share.
"""

import importlib
import pkgutil

from ngjit.rules.small_constants import remember_in_all_rules
from ngjit.trace.program import trace_call

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
remember_in_all_rules()

__all__ = ["trace_call"]
