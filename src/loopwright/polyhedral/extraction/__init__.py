"""From loops in the IR to statements with domains and accesses."""
