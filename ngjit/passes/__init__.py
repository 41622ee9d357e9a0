"""From traced MLIR to LLVM IR. `pipeline.py` lists the passes; each has a file of its own."""
