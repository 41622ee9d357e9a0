"""Everything between LLVM IR and a finished call: code generation, linking, threads, caches."""
