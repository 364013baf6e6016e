"""The De novo page."""
