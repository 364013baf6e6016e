"""The controls and empty panels of each page."""
