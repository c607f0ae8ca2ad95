"""Graphs whose nodes are statements, and the algorithms on them. None of this needs isl."""
