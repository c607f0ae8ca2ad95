"""Facts about the IR. Nothing here changes it, and nothing uses isl."""
