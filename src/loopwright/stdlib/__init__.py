"""Built-in functions and types, written in Python and compiled like users' code.

They stay within the language that we compile, plus the functions of `intrinsics`.
"""
