"""fitCons and fitConsD: the share of sites under selection, in classes of like function."""
