"""Constraint releases and the rate tables derived from them."""
