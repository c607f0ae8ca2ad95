"""From a tree of loops back to IR, behind its guard."""
