"""Show what the compiler found and did."""
