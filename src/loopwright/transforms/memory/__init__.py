"""Passes that remove, promote and free memory."""
