"""Statements, expressions and calls: the walk over a function's syntax tree."""
