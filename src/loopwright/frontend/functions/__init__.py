"""Objects known when compiling, and the rules for calling them."""
