"""Between MLIR's own dialects and the few operations that the other passes know."""
