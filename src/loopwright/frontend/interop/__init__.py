"""What compiled code takes from Python: globals, and calls that stay in the interpreter."""
