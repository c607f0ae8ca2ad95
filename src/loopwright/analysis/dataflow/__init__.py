"""One sparse data-flow solver, and the analyses that run on it."""
