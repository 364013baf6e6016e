"""Files of variants, and adding to them what the store knows."""
