"""The de novo analysis: its function, its figures and its report."""
