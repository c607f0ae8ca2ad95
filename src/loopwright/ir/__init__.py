"""A small SSA IR with regions, shaped like MLIR."""
