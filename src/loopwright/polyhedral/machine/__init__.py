"""Fits the chosen loops to the machine: threads, tiles, registers and lanes."""
