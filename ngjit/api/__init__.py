"""What a user touches: the decorator, its programs, `lower`, pickling and messages."""

import ngjit.ir  # noqa: F401  (before any module imports MLIR, this loads the right LLVM)
