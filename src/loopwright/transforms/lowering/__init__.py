"""Passes that turn structured operations into functions and branches."""
