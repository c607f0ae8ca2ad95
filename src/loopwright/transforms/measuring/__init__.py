"""The passes of a measured compilation. They run after the loops have been optimized."""
