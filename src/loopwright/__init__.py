"""An optimizing compiler for numeric Python that gives exactly Python's answer."""
