"""Gene identity and gene sets."""
