"""ConsHMM conservation states."""
