"""The polyhedral model: statements, their dependences, and the tree of loops around them."""
