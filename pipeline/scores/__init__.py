"""Variant scores in the store, and fair comparisons of them."""
