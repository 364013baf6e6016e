"""The depletion score: our own linear model, trained as CADD is."""
