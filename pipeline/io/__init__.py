"""Turning users' files into text, tables and numbers."""
