"""fitCons and fitConsD: the fraction of sites under selection, in classes of like function."""
