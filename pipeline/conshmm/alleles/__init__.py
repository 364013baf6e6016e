"""Allele-specific conservation states: making the table, and what can be asked of it."""
