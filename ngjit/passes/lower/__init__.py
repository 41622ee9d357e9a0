"""From one dialect to the next, down to LLVM's. Each pass is named after what it leaves."""
