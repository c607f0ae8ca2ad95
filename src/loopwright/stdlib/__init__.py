"""Python functions that the front end translates in place of built-in ones.

They are ordinary Python, within the language that we compile, and run as such too.
"""
