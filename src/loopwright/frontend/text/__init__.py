"""`str` and `bytes`."""
