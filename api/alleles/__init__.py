"""Asking an allele table about a region, changes of state, and major and minor alleles."""
