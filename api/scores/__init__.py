"""Variant scores: comparing and importing them, fitCons, and the depletion score."""
