"""`jit`: pick or build a specialisation, and keep it for later calls and later processes."""
