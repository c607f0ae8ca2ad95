"""`str` and `bytes`, over the vectors of their codes."""
