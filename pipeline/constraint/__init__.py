"""Gene constraint: counting rare variants, scoring them, and keeping and checking the releases of scores."""
