"""Gene constraint: computing it, and what the Constraint page and a notebook show of it."""
