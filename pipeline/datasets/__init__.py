"""Recipes for the bundled and the published data sets."""
