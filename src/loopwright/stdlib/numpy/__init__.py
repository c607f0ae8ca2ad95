"""NumPy's functions that are loops anyway, so that the loops around them need no Python.

A body returns `NotImplemented`, before it changes anything, for the cases that it leaves to a rule
or to NumPy itself. Such a test must depend on types alone.
"""
