"""Pure statistics. Tails are returned as log10 p, so that a tiny p is never 0."""
