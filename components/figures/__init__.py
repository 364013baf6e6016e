"""Figure builders. None imports Dash, so that the command line can draw the same figures."""
