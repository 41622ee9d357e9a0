"""From one dialect to the next, down to LLVM's."""
