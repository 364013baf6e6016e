"""Annotating variants."""
