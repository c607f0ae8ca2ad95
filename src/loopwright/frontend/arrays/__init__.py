"""NumPy's arrays and functions, as loop nests and views."""
