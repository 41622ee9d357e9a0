"""NumPy in terms of a few primitives, one module per family. Importing one registers its rules."""

import importlib
import pkgutil

from ngjit.rules.small_constants import remember_in_all_rules
from ngjit.trace.program import trace_call

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
remember_in_all_rules()

__all__ = ["trace_call"]
