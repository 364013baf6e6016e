"""ConsHMM's hidden Markov model, on one chunk of observations at a time."""
