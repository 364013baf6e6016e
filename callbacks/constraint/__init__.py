"""The Constraint page."""
